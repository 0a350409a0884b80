// What `put` and `get` share: they move bulk data through libacceld, in pieces.
#pragma once

#include <acceld/acceld.hpp>
#include <algorithm>

#include "clientlib/cli/options.h"
#include "proto/base/sizes.h"

namespace acceld::cli {

inline constexpr uint64_t kPieceBytes = 8 * kMiB;

inline Client ConnectForData(const Options& options) {
  return connect({.dir = options.dir, .timeout = options.timeout, .spin = false});
}

inline bool OnHost(const Buffer& buffer) { return buffer.device().starts_with("host:"); }

inline uint64_t PieceCount(const Buffer& buffer) {
  return RoundUp(buffer.size(), kPieceBytes) / kPieceBytes;
}

inline View Piece(const Buffer& buffer, uint64_t index) {
  const uint64_t offset = index * kPieceBytes;
  return buffer.view(offset, std::min(kPieceBytes, buffer.size() - offset));
}

}  // namespace acceld::cli
