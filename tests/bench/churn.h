// The work of the benchmarks' kernel, which peers do with the same compiled function.
#pragma once

#include <cstdint>

namespace acceld::bench {

// What one block, or one node, leaves behind.
struct alignas(64) Cell {
  uint64_t runs;
  uint64_t value;
};

// Counts a run, and computes the value from `seed` in so many dependent steps.
void Churn(Cell& cell, uint64_t seed, uint32_t steps);

}  // namespace acceld::bench
