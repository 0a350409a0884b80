#include "daemon/worker/plan.h"

#include <algorithm>
#include <utility>

namespace acceld::worker {
namespace {

uint64_t Distance(uint64_t a, uint64_t b) { return a < b ? b - a : a - b; }

}  // namespace

void Plan::OrderForOverlap() {
  const auto& [dst, src, shape] = whole_;
  if (!RangesMeet(dst, shape.dst_extent(), src, shape.src_extent())) return;
  const uint64_t gap = Distance(dst, src);
  const bool starts_upward = dst >= src;

  if (shape.dst_stride == shape.src_stride) {
    const uint64_t phase = gap % shape.dst_stride;
    if (gap == 0) runs_ = {};
    // Columns of one array: the blocks interleave, and never touch.
    if (gap == 0 || (phase >= shape.block && shape.dst_stride - phase >= shape.block)) return;
  }
  if (shape.count == 1 && gap >= kShortestDirectMove) {
    longest_piece_ = gap;
  } else {
    needs_scratch_ = true;
  }

  // The copy keeps bytes in order, so rows that move up are safe last to first, rows that move down
  // first to last, and neither kind writes what the other reads. The direction turns at most once.
  uint64_t turn = shape.count;
  if (shape.dst_stride != shape.src_stride &&
      starts_upward == (shape.dst_stride < shape.src_stride)) {
    turn = std::min(turn, gap / Distance(shape.dst_stride, shape.src_stride) + 1);
  }
  runs_ = {Run{0, turn, starts_upward}, Run{turn, shape.count - turn, !starts_upward}};
}

Piece Plan::Next(uint64_t most) {
  most = std::min(most, longest_piece_);
  const Shape& shape = whole_.shape;
  Run& run = runs_[0];
  Piece piece = whole_;

  uint64_t rows = 1;
  if (shape.block > most) {
    const uint64_t bytes = std::min(most, shape.block - row_bytes_done_);
    const uint64_t start = run.descending ? shape.block - row_bytes_done_ - bytes : row_bytes_done_;
    piece = {whole_.dst_offset + start, whole_.src_offset + start, Shape::Contiguous(bytes)};
    row_bytes_done_ = (row_bytes_done_ + bytes) % shape.block;
  } else if (run.rows > 1) {
    rows = std::clamp<uint64_t>(most / std::max(shape.block, kLeastRowCost), 1, run.rows);
  }
  const uint64_t row = run.descending ? run.first + run.rows - rows : run.first;
  piece.dst_offset += row * shape.dst_stride;
  piece.src_offset += row * shape.src_stride;
  piece.shape.count = rows;

  if (row_bytes_done_ == 0) {
    run.rows -= rows;
    if (!run.descending) run.first += rows;
    if (run.rows == 0) run = std::exchange(runs_[1], {});
  }
  return piece;
}

}  // namespace acceld::worker
