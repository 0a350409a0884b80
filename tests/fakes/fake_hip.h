// A machine with fake AMD GPUs, for one test:
//
//   FakeHip hip;
//   Daemon daemon({.environment = hip.environment()});
//
// By default it has ROCm 7.1 and three gfx90a devices of 16 GiB. hip:0 and hip:1 are peers, and
// hip:2 has no peer. Errors to inject are in backends/hip/api.h.
#pragma once

#include "backends/hip/api.h"
#include "tests/fakes/core/driver_fixture.h"

namespace acceld::testing {

class FakeHip : public FakeDriver {
 public:
  static constexpr int kRocm6 = backend::hip::Version(6, 2);
  static constexpr int kRocm7 = backend::hip::Version(7, 1);

  // The machine's `driver_version` chooses between libamdhip64.so.6 and .so.7.
  explicit FakeHip(const fake::Machine& machine = {})
      : FakeDriver(machine, Library(machine.driver_version), "ACCELD_FAKE_HIP",
                   "HIP_VISIBLE_DEVICES") {}

 private:
  static std::string Library(int version) {
    const int major = version != 0 && version < backend::hip::Version(7, 0) ? 6 : 7;
    return Cat("tests/fakes/hip/rocm", major, "/libamdhip64.so.", major);
  }
};

}  // namespace acceld::testing
