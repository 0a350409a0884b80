// The geometry of a copy, checked by the same rules in the client and in the worker.
#pragma once

#include <cstdint>

#include "proto/base/result.h"

namespace acceld {

// `count` blocks of `block` bytes, whose starts lie a stride apart.
struct Shape {
  uint64_t count = 1;
  uint64_t block = 0;
  uint64_t dst_stride = 0;
  uint64_t src_stride = 0;

  static constexpr Shape Contiguous(uint64_t bytes) { return {1, bytes, bytes, bytes}; }

  bool empty() const { return count == 0 || block == 0; }

  // These three are exact for a shape that has passed CheckCopy.
  uint64_t bytes() const { return count * block; }
  uint64_t dst_extent() const { return empty() ? 0 : (count - 1) * dst_stride + block; }
  uint64_t src_extent() const { return empty() ? 0 : (count - 1) * src_stride + block; }
};

constexpr bool RangeFits(uint64_t offset, uint64_t size, uint64_t room) {
  return offset <= room && size <= room - offset;
}

constexpr bool RangesMeet(uint64_t a, uint64_t a_size, uint64_t b, uint64_t b_size) {
  return a < b + b_size && b < a + a_size;
}

// Succeeds if the range lies within `room` bytes.
inline Status CheckRange(uint64_t offset, uint64_t size, uint64_t room) {
  if (RangeFits(offset, size, room)) return {};
  return Fail(Code::kOutOfRange, size, " bytes at offset ", offset, " do not fit in ", room,
              " bytes");
}

// One side of a copy: where it starts in its buffer, and how many bytes it may use from there.
struct Reach {
  uint64_t offset;
  uint64_t room;
};

// CheckCopy for any number of blocks.
Status CheckBlocks(const Shape& shape, Reach dst, Reach src, bool same_buffer);

// Succeeds if both sides hold the shape and its result is defined: the destination's blocks may not
// overlap each other, and the source's may only where the source is apart from the destination.
inline Status CheckCopy(const Shape& shape, Reach dst, Reach src, bool same_buffer) {
  if (shape.count == 1 && shape.block <= dst.room && shape.block <= src.room) [[likely]]
    return {};
  return CheckBlocks(shape, dst, src, same_buffer);
}

}  // namespace acceld
