// Seeded test data, and comparing it without printing megabytes.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

#include "proto/base/shape.h"

namespace acceld::testing {

using Bytes = std::vector<std::byte>;

inline Bytes RandomBytes(size_t size, uint64_t seed) {
  Bytes bytes(size);
  std::mt19937_64 random(seed);
  for (size_t at = 0; at < size; at += 8) {
    const uint64_t word = random();
    std::memcpy(&bytes[at], &word, std::min<size_t>(8, size - at));
  }
  return bytes;
}

inline Bytes Filled(size_t size, uint8_t value) { return Bytes(size, std::byte{value}); }

inline ::testing::AssertionResult SameBytes(const Bytes& actual, const Bytes& expected) {
  if (actual.size() != expected.size()) {
    return ::testing::AssertionFailure() << actual.size() << " bytes, not " << expected.size();
  }
  if (actual.empty() || std::memcmp(actual.data(), expected.data(), actual.size()) == 0) {
    return ::testing::AssertionSuccess();
  }
  const auto [got, wanted] = std::mismatch(actual.begin(), actual.end(), expected.begin());
  return ::testing::AssertionFailure()
         << "byte " << got - actual.begin() << " is " << static_cast<int>(*got) << ", not "
         << static_cast<int>(*wanted);
}

// What a copy means: read every block, then write every block. `dst` may be `src`.
inline void ReferenceCopy(Bytes& dst, uint64_t dst_offset, const Bytes& src, uint64_t src_offset,
                          const Shape& shape) {
  if (shape.empty()) return;
  Bytes packed(shape.bytes());
  for (uint64_t i = 0; i < shape.count; ++i) {
    std::memcpy(&packed[i * shape.block], &src[src_offset + i * shape.src_stride], shape.block);
  }
  for (uint64_t i = 0; i < shape.count; ++i) {
    std::memcpy(&dst[dst_offset + i * shape.dst_stride], &packed[i * shape.block], shape.block);
  }
}

// Every order of magnitude from 0 to `most` is about as likely.
inline uint64_t AnySize(std::mt19937_64& random, uint64_t most) {
  const uint64_t bits = random() % (std::bit_width(most) + 1);
  return (random() & ((uint64_t{1} << bits) - 1)) % (most + 1);
}

}  // namespace acceld::testing
