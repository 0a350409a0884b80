// Random shapes, and the plain loop that says what copying one must do.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <random>
#include <span>
#include <string>

#include "proto/base/shape.h"

namespace acceld::testing {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t UpTo(uint64_t most) { return engine_() % (most + 1); }

  // Every order of magnitude up to `most` is about as likely.
  uint64_t Size(uint64_t most) { return 1 + UpTo((most - 1) >> UpTo(std::bit_width(most) - 1)); }

  void Scramble(std::span<uint8_t> bytes) {
    for (size_t at = 0; at < bytes.size(); at += 8) {
      const uint64_t word = engine_();
      std::memcpy(&bytes[at], &word, std::min<size_t>(8, bytes.size() - at));
    }
  }

  // Both extents fit in `room`. Packed sides, whole cache lines and reread sources are all common.
  Shape ShapeWithin(uint64_t room) {
    const uint64_t unit = UpTo(4) == 0 ? 64 : 1;
    Shape shape;
    shape.block = unit * Size(room / unit);
    const auto gap = [&] { return UpTo(2) == 0 ? 0 : unit * Size(UpTo(1) == 0 ? 8 : 512); };
    shape.dst_stride = shape.block + gap();
    shape.src_stride = UpTo(5) == 0 ? UpTo(shape.block) : shape.block + gap();
    const uint64_t most = (room - shape.block) / std::max(shape.dst_stride, shape.src_stride) + 1;
    shape.count = UpTo(1) == 0 ? most : Size(most);
    return shape;
  }

 private:
  std::mt19937_64 engine_;
};

inline void ReferenceCopy(uint8_t* dst, const uint8_t* src, const Shape& shape) {
  for (uint64_t i = 0; i < shape.count; ++i) {
    std::memcpy(dst + i * shape.dst_stride, src + i * shape.src_stride, shape.block);
  }
}

inline bool Same(std::span<const uint8_t> a, std::span<const uint8_t> b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size()) == 0;
}

inline std::string Describe(const Shape& shape) {
  return Cat(shape.count, " blocks of ", shape.block, ", destination stride ", shape.dst_stride,
             ", source stride ", shape.src_stride);
}

}  // namespace acceld::testing
