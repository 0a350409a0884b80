#include "backends/host/stream.h"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "backends/host/foreman.h"
#include "tests/host/reference.h"
#include "tests/support/expect.h"
#include "tests/support/process.h"

namespace acceld::backend::host {
namespace {

using testing::Dice;
using testing::Must;
using testing::Same;

// Memory for a stream to work on, and a twin on which the same is done plainly.
class Twins {
 public:
  Twins(uint64_t seed, uint64_t half) : dice_(seed), half_(half), actual_(2 * half) {
    dice_.Scramble(actual_);
    expected_ = actual_;
  }

  void Copy(Stream& stream, uint64_t to, uint64_t from, const Shape& shape) {
    testing::ReferenceCopy(&expected_[to], &expected_[from], shape);
    Must(stream.Copy({At(to), At(from), shape}));
  }

  void Fill(Stream& stream, uint64_t at, uint64_t size, uint8_t value) {
    std::memset(expected_.data() + at, value, size);
    Must(stream.Fill(At(at), size, value));
  }

  // Goes from either half to the other, so that each command depends on the earlier ones.
  void SubmitRandom(Stream& stream) {
    const uint64_t to = dice_.UpTo(1) * half_;
    if (dice_.UpTo(7) == 0) {
      const uint64_t size = dice_.Size(half_ / 2);
      return Fill(stream, to + dice_.UpTo(half_ - size), size, dice_.UpTo(255));
    }
    const Shape shape = dice_.ShapeWithin(half_);
    Copy(stream, to + dice_.UpTo(half_ - shape.dst_extent()),
         half_ - to + dice_.UpTo(half_ - shape.src_extent()), shape);
  }

  bool agree() const { return Same(actual_, expected_); }

 private:
  Address At(uint64_t offset) { return reinterpret_cast<Address>(actual_.data()) + offset; }

  Dice dice_;
  uint64_t half_;
  std::vector<uint8_t> actual_;
  std::vector<uint8_t> expected_;
};

void Finish(Stream& stream) {
  const uint64_t mark = Must(stream.Mark());
  for (Progress progress{}; progress.reached < mark;) {
    progress = Must(stream.Poll());
    if (!progress.worked) stream.Await(mark);
  }
}

// The parameter is the size of the workforce.
class StreamTest : public ::testing::TestWithParam<uint32_t> {
 protected:
  Workforce workforce_{GetParam()};
  std::unique_ptr<Stream> stream_ = CreateStream(workforce_);
};

TEST_P(StreamTest, SmallWorkIsDoneByTheCallThatSubmitsIt) {
  Twins twins(1, kKiB);
  twins.Copy(*stream_, 0, kKiB, Shape::Contiguous(64));
  twins.Copy(*stream_, 100, kKiB, {10, 3, 5, 7});
  twins.Fill(*stream_, 500, 9, 1);
  twins.Fill(*stream_, 600, 0, 1);
  EXPECT_TRUE(twins.agree());
  EXPECT_EQ(Must(stream_->Poll()).reached, 0);
  EXPECT_EQ(Must(stream_->Mark()), 1);
  const Progress progress = Must(stream_->Poll());
  EXPECT_EQ(progress.reached, 1);
  EXPECT_FALSE(progress.worked);
}

TEST_P(StreamTest, DependentCommandsOnSeveralStreamsMatchTheReference) {
  std::vector<std::pair<Twins, std::unique_ptr<Stream>>> lanes;
  for (uint64_t seed = 0; seed < 3; ++seed) {
    lanes.emplace_back(Twins(seed, 2 * kMiB), CreateStream(workforce_));
  }
  Dice dice(GetParam());
  for (int round = 0; round < 20; ++round) {
    for (int i = 0; i < 20; ++i) {
      auto& [twins, stream] = lanes[dice.UpTo(2)];
      twins.SubmitRandom(*stream);
      if (dice.UpTo(2) == 0) Must(stream->Mark());
      if (dice.UpTo(2) == 0) Must(stream->Poll());
    }
    for (auto& [twins, stream] : lanes) {
      Finish(*stream);
      ASSERT_TRUE(twins.agree()) << "round " << round;
    }
  }
}

TEST_P(StreamTest, WorkLargeEnoughToBeStreamedMatchesTheReference) {
  constexpr uint64_t kHalf = kStreamingBytes + 2 * kMiB;
  Twins twins(2, kHalf);
  for (const Shape& shape : {Shape::Contiguous(kStreamingBytes + 77), Shape{kHalf / 41, 23, 23, 41},
                             Shape{17, kMiB + 1, kMiB + 9, kMiB - 5}}) {
    twins.Copy(*stream_, 3, kHalf + 1, shape);
    Finish(*stream_);
    ASSERT_TRUE(twins.agree()) << testing::Describe(shape);
  }
  twins.Fill(*stream_, 5, kStreamingBytes + 1, 0xab);
  Finish(*stream_);
  EXPECT_TRUE(twins.agree());
}

TEST_P(StreamTest, AwaitReturnsWhileTheOwnerGoesOnSubmitting) {
  Twins twins(3, 2 * kMiB);
  for (int round = 0; round < 50; ++round) {
    twins.SubmitRandom(*stream_);
    const uint64_t mark = Must(stream_->Mark());
    std::jthread waiter([&] { stream_->Await(mark); });
    twins.SubmitRandom(*stream_);
    Must(stream_->Poll());
    waiter.join();
    ASSERT_GE(Must(stream_->Poll()).reached, mark);
  }
  Finish(*stream_);
  EXPECT_TRUE(twins.agree());
}

TEST_P(StreamTest, DestructionWaitsForTheWork) {
  Twins twins(4, 4 * kMiB);
  twins.Copy(*stream_, 0, 4 * kMiB, Shape::Contiguous(4 * kMiB));
  twins.Fill(*stream_, 4 * kMiB, 10, 0);
  stream_.reset();
  EXPECT_TRUE(twins.agree());
}

INSTANTIATE_TEST_SUITE_P(Host, StreamTest, ::testing::Values(1, 2, 5));

TEST(HostStreamTest, APollDoesOneChunkAndMarksAreReachedInOrder) {
  Workforce alone(1);
  Twins twins(5, 3 * kChunkBytes);
  const std::unique_ptr<Stream> stream = CreateStream(alone);
  twins.Fill(*stream, 0, 3 * kChunkBytes, 1);
  Must(stream->Mark());
  twins.Fill(*stream, kChunkBytes, 2 * kChunkBytes, 2);
  Must(stream->Mark());
  Must(stream->Mark());
  for (const uint64_t reached : {0, 0, 1, 1, 3}) {
    const Progress progress = Must(stream->Poll());
    EXPECT_TRUE(progress.worked);
    EXPECT_EQ(progress.reached, reached);
  }
  EXPECT_TRUE(twins.agree());
}

TEST(HostForemanTest, TheCopiersFinishALargeJobAloneAndAgainAfterSleeping) {
  Workforce workforce(3);
  const auto foreman = std::make_shared<Foreman>(workforce);
  std::vector<uint8_t> bytes(4 * kMiB);
  for (uint8_t round = 1; round <= 3; ++round) {
    foreman->backlog().Add(Job::Fill(reinterpret_cast<Address>(bytes.data()), bytes.size(), round));
    ASSERT_TRUE(testing::Eventually([&] {
      foreman->Start();
      return foreman->backlog().empty();
    }));
    EXPECT_TRUE(Same(bytes, std::vector<uint8_t>(bytes.size(), round)));
  }
}

}  // namespace
}  // namespace acceld::backend::host
