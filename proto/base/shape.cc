#include "proto/base/shape.h"

namespace acceld {
namespace {

Status CheckSide(const Shape& shape, uint64_t stride, uint64_t room, const char* side) {
  uint64_t last_start = 0;
  if (!__builtin_mul_overflow(shape.count - 1, stride, &last_start) &&
      RangeFits(last_start, shape.block, room)) {
    return {};
  }
  return Fail(Code::kOutOfRange, shape.count, " blocks of ", shape.block, " bytes, ", stride,
              " apart, do not fit in the ", side, "'s ", room, " bytes");
}

}  // namespace

Status CheckBlocks(const Shape& shape, Reach dst, Reach src, bool same_buffer) {
  if (shape.empty()) return {};
  TRY(CheckSide(shape, shape.dst_stride, dst.room, "destination"));
  TRY(CheckSide(shape, shape.src_stride, src.room, "source"));
  if (shape.count == 1) return {};
  if (shape.dst_stride < shape.block) {
    return Fail(Code::kInvalidArgument, "a destination stride of ", shape.dst_stride,
                " makes blocks of ", shape.block, " bytes overwrite each other");
  }
  if (shape.src_stride < shape.block && same_buffer &&
      RangesMeet(dst.offset, shape.dst_extent(), src.offset, shape.src_extent())) {
    return Fail(Code::kInvalidArgument, "a source stride of ", shape.src_stride,
                " rereads blocks of ", shape.block,
                " bytes, so the source must lie apart from the destination");
  }
  return {};
}

}  // namespace acceld
