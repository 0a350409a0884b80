// Cuts a copy into pieces that, run in order, give what reading all and then writing all would.
#pragma once

#include <array>
#include <cstdint>

#include "proto/base/shape.h"

namespace acceld::worker {

struct Piece {
  uint64_t dst_offset;
  uint64_t src_offset;
  Shape shape;
};

class Plan {
 public:
  // Moving by less than this goes through scratch memory rather than in pieces so small.
  static constexpr uint64_t kShortestDirectMove = 1 << 20;
  // However short a row is, it costs about a cache line.
  static constexpr uint64_t kLeastRowCost = 64;

  // `whole` has passed CheckCopy.
  Plan(const Piece& whole, bool same_buffer) : whole_(whole) {
    Shape& shape = whole_.shape;
    if (shape.empty()) return;
    if (shape.count == 1 || (shape.dst_stride == shape.block && shape.src_stride == shape.block)) {
      shape = Shape::Contiguous(shape.bytes());
    }
    runs_[0] = {0, shape.count, false};
    if (same_buffer) OrderForOverlap();
  }

  bool done() const { return runs_[0].rows == 0; }

  // Whether a piece's two sides may overlap, so that it must pass through scratch memory.
  bool needs_scratch() const { return needs_scratch_; }

  bool contiguous() const { return whole_.shape.count == 1; }

  // The next piece, of at most `most` bytes. Needs !done().
  Piece Next(uint64_t most);

 private:
  // Rows that all move the same way, and so are safe in one order.
  struct Run {
    uint64_t first = 0;
    uint64_t rows = 0;
    bool descending = false;
  };

  void OrderForOverlap();

  Piece whole_;
  std::array<Run, 2> runs_{};
  uint64_t row_bytes_done_ = 0;  // Of a row that is longer than a piece.
  uint64_t longest_piece_ = UINT64_MAX;
  bool needs_scratch_ = false;
};

}  // namespace acceld::worker
