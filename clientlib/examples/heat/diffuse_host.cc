// The heat example's kernel for `host`: one step for the cells inside a strip's rim.
#include <acceld/kernel.h>

#include <algorithm>

// One call does the work of a whole block: a run of cells in one row.
static void diffuse(const acceld_block& block, float* next, const float* now, uint32_t width) {
  const uint64_t row = (block.index.y + uint64_t{1}) * width;
  const uint32_t first = 1 + block.index.x * block.size.x;
  const uint32_t end = std::min(first + block.size.x, width - 1);
  for (uint64_t i = row + first; i < row + end; ++i) {
    next[i] = (now[i - 1] + now[i + 1] + now[i - width] + now[i + width]) / 4;
  }
}
ACCELD_KERNEL(diffuse);
