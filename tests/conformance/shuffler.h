// Random copies and fills, done both by a queue and by the plain reference.
#pragma once

#include <acceld/acceld.hpp>
#include <random>
#include <utility>
#include <vector>

#include "tests/support/bytes.h"

namespace acceld::testing {

// A buffer beside what it should hold.
struct Twin {
  Twin(const Client& client, const std::string& device, uint64_t size)
      : buffer(client.allocate(device, size)), expected(RandomBytes(size, buffer.id())) {
    buffer.write(expected);
  }

  ::testing::AssertionResult Agrees() const { return SameBytes(buffer.read(), expected); }

  Buffer buffer;
  Bytes expected;
};

// The twins that it is given have one size.
class Shuffler {
 public:
  Shuffler(Queue queue, uint64_t seed) : queue_(std::move(queue)), random_(seed) {}

  void Fill(Twin& dst) {
    const uint64_t size = AnySize(random_, dst.expected.size());
    const uint64_t offset = Place(dst, size);
    const auto value = static_cast<uint8_t>(random_());
    queue_.fill(dst.buffer.view(offset, size), value);
    ReferenceCopy(dst.expected, offset, Filled(size, value), 0, Shape::Contiguous(size));
  }

  void Copy(Twin& dst, Twin& src) {
    const uint64_t size = AnySize(random_, dst.expected.size());
    const auto [to, from] = PlaceBoth(dst, size, src, size);
    queue_.copy(dst.buffer.view(to, size), src.buffer.view(from, size));
    ReferenceCopy(dst.expected, to, src.expected, from, Shape::Contiguous(size));
  }

  void CopyStrided(Twin& dst, Twin& src) {
    const uint64_t room = dst.expected.size();
    Shape shape;
    shape.block = 1 + AnySize(random_, room / 8);
    shape.dst_stride = shape.block + AnySize(random_, 2 * shape.block + 64);
    shape.src_stride = shape.block + AnySize(random_, 2 * shape.block + 64);
    if (random_() % 3 == 0) shape.src_stride = shape.dst_stride;
    if (&dst != &src && random_() % 8 == 0) shape.src_stride = AnySize(random_, shape.block);
    const uint64_t most = room / std::max(shape.dst_stride, shape.src_stride);
    shape.count = 1 + AnySize(random_, std::min<uint64_t>(most, 20'000) - 1);
    const auto [to, from] = PlaceBoth(dst, shape.dst_extent(), src, shape.src_extent());
    queue_.copy_strided(dst.buffer.view(to, shape.dst_extent()),
                        src.buffer.view(from, shape.src_extent()),
                        {shape.count, shape.block, shape.dst_stride, shape.src_stride});
    ReferenceCopy(dst.expected, to, src.expected, from, shape);
  }

  void Any(Twin& dst, Twin& src) {
    const uint64_t kind = random_() % 5;
    kind == 0 ? Fill(dst) : kind < 3 ? Copy(dst, src) : CopyStrided(dst, src);
  }

  Twin& Pick(std::vector<Twin>& twins) { return twins[random_() % twins.size()]; }

 private:
  uint64_t Place(const Twin& twin, uint64_t size) {
    return random_() % (twin.expected.size() - size + 1);
  }

  // Within one buffer, the two sides are often close.
  std::pair<uint64_t, uint64_t> PlaceBoth(const Twin& dst, uint64_t dst_size, const Twin& src,
                                          uint64_t src_size) {
    const uint64_t to = Place(dst, dst_size);
    if (&dst != &src || random_() % 4 == 0) return {to, Place(src, src_size)};
    const uint64_t gap = AnySize(random_, dst_size);
    const uint64_t near = random_() % 2 == 0 ? to + gap : to - std::min(to, gap);
    return {to, std::min(near, src.expected.size() - src_size)};
  }

  Queue queue_;
  std::mt19937_64 random_;
};

}  // namespace acceld::testing
