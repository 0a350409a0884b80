// How a short step is timed, the same on our side and in every peer.
#pragma once

#include "tests/bench/harness.h"

namespace acceld::bench {

inline constexpr int kBatches = 5;

// Runs `step` kBatches times `batch` times, and returns its cost in the median batch. That leaves
// out the first batch's wake-ups and cold caches.
template <typename Step>
double NanosecondsEach(int batch, Step&& step) {
  Samples costs(kBatches);
  for (double& cost : costs) {
    cost = 1e9 / batch * Seconds([&] {
             for (int i = 0; i < batch; ++i) step();
           });
  }
  return Median(costs);
}

}  // namespace acceld::bench
