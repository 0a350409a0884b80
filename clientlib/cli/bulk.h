// What `put` and `get` share: they move bulk data through libacceld, in pieces.
#pragma once

#include <acceld/acceld.hpp>
#include <algorithm>
#include <span>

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

// Pinned host memory for a piece of an accelerator's buffer, with a queue to move it.
class Stage {
 public:
  Stage(const Client& client, const Buffer& buffer)
      : memory_(client.allocate("host:0", std::min(kPieceBytes, buffer.size()))),
        mapping_(memory_.map()),
        queue_(client.queue(buffer.device())) {}

  void StartCopyTo(const View& piece) const { queue_.copy(piece, memory_.view(0, piece.size())); }
  void StartCopyFrom(const View& piece) const { queue_.copy(memory_.view(0, piece.size()), piece); }

  // Waits for the copy under way, and returns the first bytes of the memory.
  std::span<std::byte> Await(uint64_t size) const {
    queue_.synchronize();
    return {mapping_.data(), size};
  }

 private:
  Buffer memory_;
  Mapping mapping_;
  Queue queue_;
};

}  // namespace acceld::cli
