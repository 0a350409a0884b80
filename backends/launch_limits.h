// The largest geometry with which a device can launch a kernel, for Kernel::Check.
#pragma once

#include <array>
#include <cstdint>

#include "proto/base/geometry.h"

namespace acceld::backend {

struct LaunchLimits {
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint32_t threads;       // Of one block.
  uint32_t shared_bytes;  // Beside what the kernel itself declares.

  // Fails with kInvalidArgument, naming the limit that is passed.
  Status Check(const Geometry& geometry) const;
};

}  // namespace acceld::backend
