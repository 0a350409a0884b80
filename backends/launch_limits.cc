#include "backends/launch_limits.h"

namespace acceld::backend {
namespace {

using Extents = std::array<uint32_t, 3>;

Status CheckExtents(const char* what, const Extents& extents, const Extents& most) {
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] <= most[axis]) continue;
    return Fail(Code::kInvalidArgument, "the ", what, "'s ", "xyz"[axis], " extent is ",
                extents[axis], ", and the device allows at most ", most[axis]);
  }
  return {};
}

}  // namespace

Status LaunchLimits::Check(const Geometry& geometry) const {
  TRY(CheckExtents("grid", geometry.grid, grid));
  TRY(CheckExtents("block", geometry.block, block));
  const auto& [x, y, z] = geometry.block;
  if (uint64_t{x} * y > threads / z) {
    return Fail(Code::kInvalidArgument, "the block has ", x, " x ", y, " x ", z,
                " threads, and the device runs this kernel with at most ", threads);
  }
  if (geometry.shared_bytes > shared_bytes) {
    return Fail(Code::kInvalidArgument, "the launch asks for ", geometry.shared_bytes,
                " bytes of shared memory, and the device gives this kernel at most ", shared_bytes);
  }
  return {};
}

}  // namespace acceld::backend
