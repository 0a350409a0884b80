#include "backends/host/kernels.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <sys/mman.h>

#include <thread>
#include <vector>

#include "proto/posix/memory.h"
#include "tests/host/reference.h"
#include "tests/support/expect.h"

namespace acceld::backend::host {
namespace {

using testing::Describe;
using testing::Dice;
using testing::Must;
using testing::Same;

constexpr uint64_t kRoom = 64 * kKiB;

// Random bytes between two pages that fault when touched.
class Fenced {
 public:
  explicit Fenced(Dice& dice) {
    const uint64_t page = posix::PageBytes();
    const posix::Fd fd = Must(posix::CreateSharedMemory("fenced", kRoom + 2 * page));
    mapping_ = Must(posix::Mapping::Create(fd.get(), kRoom + 2 * page, true));
    bytes = {mapping_.As<uint8_t>() + page, kRoom};
    EXPECT_EQ(mprotect(mapping_.data(), page, PROT_NONE), 0);
    EXPECT_EQ(mprotect(bytes.data() + kRoom, page, PROT_NONE), 0);
    dice.Scramble(bytes);
  }

  std::span<uint8_t> bytes;

 private:
  posix::Mapping mapping_;
};

// Each test runs with both kinds of store on each instruction set that this CPU has.
class KernelsTest : public ::testing::TestWithParam<std::tuple<int64_t, Stores>> {
 protected:
  KernelsTest() { hwy::SetSupportedTargetsForTest(std::get<0>(GetParam())); }
  ~KernelsTest() override { hwy::SetSupportedTargetsForTest(0); }

  // Against one fence or the other, on a cache line, or anywhere.
  uint64_t Place(uint64_t extent) {
    const uint64_t anywhere = dice_.UpTo(kRoom - extent);
    const uint64_t places[] = {0, kRoom - extent, anywhere / 64 * 64, anywhere};
    return places[dice_.UpTo(3)];
  }

  bool CopyMatchesReference(const Shape& shape) {
    const uint64_t to = Place(shape.dst_extent());
    const uint8_t* from = &src_.bytes[Place(shape.src_extent())];
    testing::ReferenceCopy(&expected_[to], from, shape);
    CopyBlocks(&dst_.bytes[to], from, shape, stores_);
    return Same(dst_.bytes, expected_);
  }

  const Stores stores_ = std::get<1>(GetParam());
  Dice dice_{1};
  Fenced dst_{dice_};
  Fenced src_{dice_};
  std::vector<uint8_t> expected_{dst_.bytes.begin(), dst_.bytes.end()};
};

TEST_P(KernelsTest, EveryShortBlockAndStrideMatchesTheReference) {
  for (uint64_t block = 1; block <= 17; ++block) {
    for (uint64_t dst_stride = block; dst_stride <= 18; ++dst_stride) {
      for (uint64_t src_stride = 0; src_stride <= 18; ++src_stride) {
        const Shape shape{dice_.Size(3000), block, dst_stride, src_stride};
        ASSERT_TRUE(CopyMatchesReference(shape)) << Describe(shape);
      }
    }
  }
}

TEST_P(KernelsTest, RandomShapesMatchTheReference) {
  for (int i = 0; i < 3000; ++i) {
    const Shape shape = dice_.ShapeWithin(kRoom);
    ASSERT_TRUE(CopyMatchesReference(shape)) << Describe(shape);
  }
}

TEST_P(KernelsTest, RandomFillsMatchTheReference) {
  for (int i = 0; i < 1000; ++i) {
    const uint64_t size = dice_.Size(kRoom);
    const uint64_t at = Place(size);
    const auto value = static_cast<uint8_t>(i);
    std::memset(&expected_[at], value, size);
    FillBytes(&dst_.bytes[at], size, value, stores_);
    ASSERT_TRUE(Same(dst_.bytes, expected_)) << size << " bytes at " << at;
  }
}

// Writing a gap's old bytes back would pass the tests above, and lose another writer's.
TEST_P(KernelsTest, TwoWritersCanFillEachOthersGaps) {
  const Shape shape{kRoom / 4, 2, 4, 2};
  for (int round = 0; round < 50; ++round) {
    dice_.Scramble(src_.bytes);
    const auto write = [&](uint64_t side) {
      CopyBlocks(&dst_.bytes[side * 2], &src_.bytes[side * kRoom / 2], shape, stores_);
    };
    std::atomic<bool> started = false;
    std::jthread other([&](const std::stop_token& stop) {
      do {
        write(1);
        started = true;
      } while (!stop.stop_requested());
    });
    while (!started) std::this_thread::yield();
    write(0);
    other = {};
    testing::ReferenceCopy(&expected_[0], &src_.bytes[0], shape);
    testing::ReferenceCopy(&expected_[2], &src_.bytes[kRoom / 2], shape);
    ASSERT_TRUE(Same(dst_.bytes, expected_));
  }
}

INSTANTIATE_TEST_SUITE_P(
    Host, KernelsTest,
    ::testing::Combine(::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                       ::testing::Values(Stores::kCached, Stores::kStreaming)),
    [](const auto& test) {
      return Cat(hwy::TargetName(std::get<0>(test.param)),
                 std::get<1>(test.param) == Stores::kCached ? "_Cached" : "_Streaming");
    });

}  // namespace
}  // namespace acceld::backend::host
