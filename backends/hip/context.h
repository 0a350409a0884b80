// An AMD GPU as this process sees it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "backends/gpu/context.h"
#include "backends/hip/runtime.h"

namespace acceld::backend::hip {

struct Gpu {
  int ordinal;
  std::string uuid;  // The same in every process, whichever GPUs it sees.
  std::string pci_address;
};

// Those that the environment lets this process see.
Result<std::vector<Gpu>> VisibleGpus(const Runtime& runtime);

Result<int> Attribute(const Runtime& runtime, int ordinal, int attribute);

Result<bool> HasPeerAccess(const Runtime& runtime, int user, int owner);

// What sizes of allocations are multiples of. Fails with kUnimplemented if the GPU cannot share
// memory between processes.
Result<uint64_t> Granularity(const Runtime& runtime, const Gpu& gpu);

inline void* PointerTo(Address address) { return reinterpret_cast<void*>(address); }

// HIP has no contexts to speak of: its calls go to each thread's current device.
class Context : public gpu::Context {
 public:
  // Fails with kNotFound if this process cannot see the GPU.
  static Result<std::shared_ptr<const Context>> Open(const Runtime& runtime, std::string_view uuid);

  // Runs `body`, which returns a Status or a Result, with this GPU current on the thread.
  template <typename Body>
  auto With(const Body& body) const -> decltype(body()) {
    int before = 0;
    TRY(HIP_CALL(runtime_, hipGetDevice, &before));
    if (before == ordinal()) return body();
    TRY(HIP_CALL(runtime_, hipSetDevice, ordinal()));
    const Restorer restorer{runtime_, before};
    return body();
  }

  const Runtime& runtime() const { return runtime_; }

 protected:
  Context(const Runtime& runtime, const Gpu& gpu, uint64_t granularity)
      : gpu::Context(gpu.ordinal, gpu.uuid, granularity), runtime_(runtime) {}

 private:
  struct Restorer {
    const Runtime& runtime;
    int ordinal;
    ~Restorer() { runtime.hipSetDevice(ordinal); }
  };

  Runtime runtime_;
};

}  // namespace acceld::backend::hip

// HIP_CALL with a Context's GPU current.
#define HIP_CALL_ON(context, name, ...) \
  (context).With([&] { return HIP_CALL((context).runtime(), name, __VA_ARGS__); })
