// Built both as a host module and into the benchmark program.
#include "tests/bench/churn.h"

#include <acceld/kernel.h>

namespace acceld::bench {

[[gnu::noinline]] void Churn(Cell& cell, uint64_t seed, uint32_t steps) {
  for (uint32_t i = 0; i < steps; ++i) seed = (seed ^ (seed >> 29)) * 0x9e3779b97f4a7c15 + 1;
  cell = {cell.runs + 1, seed};
}

namespace {

void nothing(const acceld_block& /*block*/) {}

// Each block has a cell, from `first` on, whose number is its seed.
void churn(const acceld_block& block, Cell* cells, uint32_t first, uint32_t steps) {
  const uint32_t index = first + block.index.x;
  Churn(cells[index], index, steps);
}

}  // namespace

ACCELD_KERNEL(nothing);
ACCELD_KERNEL(churn);

}  // namespace acceld::bench
