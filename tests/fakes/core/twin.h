// Kernels on a fake device. It cannot execute device code, so it runs the function of the same name
// in tests/kernels/host.cc, after checking that the device can reach all that the function touches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "proto/base/geometry.h"
#include "tests/fakes/core/address_space.h"

namespace acceld::fake {

struct Twin;

// Null if there is none. A C++ function at namespace scope may go by its mangled name.
const Twin* FindTwin(std::string_view name);

// Each is a pointer or a value, and has its size.
std::vector<Parameter> ParametersOf(const Twin& twin);

enum class Attempt : uint8_t { kDone, kWaiting, kFaulted };

// One launch. It keeps the memory of its views in use for as long as it lives.
class KernelCall {
 public:
  // `arguments` points to the bytes of each parameter, which are copied. A bad address is no
  // Breach, since no driver sees it: the kernel faults when its turn comes.
  KernelCall(const Twin& twin, const Geometry& geometry, const void* const* arguments,
             AddressSpace& memory, int device);

  // Runs every block, unless the kernel would fault or has to wait for memory to change.
  Attempt Try() const;

 private:
  const Twin* twin_;
  Geometry geometry_;
  std::vector<std::vector<std::byte>> arguments_;  // With pointers that the CPU can follow.
  std::vector<Operand> views_;
  bool faults_ = false;
};

}  // namespace acceld::fake
