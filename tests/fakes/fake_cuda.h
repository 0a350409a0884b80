// A machine with fake NVIDIA GPUs, for one test:
//
//   FakeCuda cuda;
//   Daemon daemon({.environment = cuda.environment()});
//
// By default it has three devices of 16 GiB. cuda:0 and cuda:1 are peers, and cuda:2 has no peer.
#pragma once

#include "tests/fakes/core/driver_fixture.h"

namespace acceld::testing {

class FakeCuda : public FakeDriver {
 public:
  explicit FakeCuda(const fake::Machine& machine = {})
      : FakeDriver(machine, "tests/fakes/cuda/libcuda.so.1", "ACCELD_FAKE_CUDA",
                   "CUDA_VISIBLE_DEVICES") {}
};

}  // namespace acceld::testing
