// A machine with fake Intel GPUs beneath the real loader and its validation layer, for one test:
//
//   FakeZe ze;
//   Daemon daemon({.environment = ze.environment()});
//
// By default it has three devices of 16 GiB. ze:0 and ze:1 are peers, and ze:2 has no peer.
#pragma once

#include "tests/fakes/core/driver_fixture.h"
#include "tests/fakes/level_zero/releases.h"

namespace acceld::testing {

class FakeZe : public FakeDriver {
 public:
  explicit FakeZe(const fake::Machine& machine = {})
      : FakeDriver(machine, "tests/fakes/level_zero/libze_fake.so", "ACCELD_FAKE_ZE",
                   "ZE_AFFINITY_MASK") {
    AddVariable("ZE_ENABLE_ALT_DRIVERS", library());
    AddVariable("ZE_ENABLE_VALIDATION_LAYER", "1");
    AddVariable("ZE_ENABLE_PARAMETER_VALIDATION", "1");
  }
};

}  // namespace acceld::testing
