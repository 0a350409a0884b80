#include "backends/host/grid.h"

#include <climits>

namespace acceld::backend::host {
namespace {

constexpr size_t kSharedAlignment = 64;

acceld_extent Extent(const std::array<uint32_t, 3>& sizes) {
  return {sizes[0], sizes[1], sizes[2]};
}

}  // namespace

Grid::Grid(Launch launch)
    : pointers_(launch.arguments.Pointers()),
      first_{.index = {},
             .grid = Extent(launch.geometry.grid),
             .size = Extent(launch.geometry.block),
             .shared_bytes = launch.geometry.shared_bytes,
             .shared = nullptr},
      kernel_(static_cast<const HostKernel*>(launch.kernel)),
      arguments_(std::move(launch.arguments)) {
  function_ = kernel_->entry().run;
  name_ = kernel_->name().c_str();
}

void Grid::RunEach(uint64_t first, uint64_t count) const {
  acceld_block block = first_;
  block.shared = __builtin_alloca_with_align(block.shared_bytes, kSharedAlignment * CHAR_BIT);
  const uint64_t row = first / block.grid.x;
  block.index = {static_cast<uint32_t>(first % block.grid.x),
                 static_cast<uint32_t>(row % block.grid.y),
                 static_cast<uint32_t>(row / block.grid.y)};
  for (; count > 0; --count) {
    function_(&block, pointers_.data());
    if (++block.index.x < block.grid.x) continue;
    block.index.x = 0;
    if (++block.index.y < block.grid.y) continue;
    block.index.y = 0;
    ++block.index.z;
  }
}

}  // namespace acceld::backend::host
