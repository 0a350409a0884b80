// The allocations that both our pool and iceoryx are given.
#pragma once

#include <array>
#include <cstdint>
#include <random>

#include "proto/base/sizes.h"
#include "tests/bench/timing.h"

namespace acceld::bench {

class PoolMix {
 public:
  static constexpr uint64_t kLargest = kMiB;
  static constexpr uint32_t kLive = 8;  // As many as an iceoryx publisher may hold.

  // Sizes from 64 B to kLargest, with every order of magnitude as likely, freed in random order.
  PoolMix() {
    std::mt19937 random(1);
    for (Step& step : steps_) {
      const uint32_t least = 64 << random() % 14;
      step = {static_cast<uint32_t>(random() % kLive),
              static_cast<uint32_t>(least + random() % least)};
    }
  }

  // The cost of `replace(slot, size)`, which frees a slot's block and allocates it another.
  template <typename Replace>
  double Time(const Replace& replace) const {
    size_t next = 0;
    return NanosecondsEach(kSteps, [&] {
      const Step& step = steps_[next++ % kSteps];
      replace(step.slot, step.size);
    });
  }

 private:
  static constexpr int kSteps = 4096;

  struct Step {
    uint32_t slot;
    uint32_t size;
  };

  std::array<Step, kSteps> steps_{};
};

}  // namespace acceld::bench
