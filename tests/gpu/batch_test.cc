// The vendor-neutral part of a GPU's stream, over a driver that works on plain memory.
#include "backends/batch.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "backends/batch_stream.h"
#include "tests/support/expect.h"

namespace acceld::backend {
namespace {

using testing::FailedWith;
using testing::Must;
using testing::Outcome;

constexpr Address kA = 1 << 20;
constexpr Address kB = 2 << 20;
constexpr Address kC = 3 << 20;

bool Joins(Address dst, Address src, uint64_t size) {
  CopyBatch batch;
  return batch.Add(kB, kA, 5000) && batch.Add(dst, src, size);
}

TEST(CopyBatch, TurnsAwayACopyThatSharesOneByteWithAWrite) {
  EXPECT_FALSE(Joins(kC, kB + 4999, 1));
  EXPECT_FALSE(Joins(kB - 9, kC, 10));
  EXPECT_FALSE(Joins(kA + 4999, kC, 1));
}

TEST(CopyBatch, TakesNeighboursAndSharedSources) {
  EXPECT_TRUE(Joins(kB + 5000, kA + 5000, 100));
  EXPECT_TRUE(Joins(kA - 10, kB - 10, 10));
  EXPECT_TRUE(Joins(kC, kA, 5000));
}

TEST(CopyBatch, FillsUpWithScatteredPagesAndForgetsThemWhenCleared) {
  std::vector<uint64_t> pages(2 * CopyBatch::kMaxCopies);
  std::iota(pages.begin(), pages.end(), 1);
  std::shuffle(pages.begin(), pages.end(), std::mt19937(1));
  CopyBatch batch;
  for (int round = 0; round < 3; ++round) {
    for (size_t i = 0; i < pages.size(); i += 2) {
      ASSERT_TRUE(batch.Add(pages[i] * 4096, pages[i + 1] * 4096, 4096));
    }
    EXPECT_FALSE(batch.Add(kGiB, 2 * kGiB, 1));
    batch.Clear();
  }
}

TEST(CopyBatch, EndsBeforeTheLongestCopiesFillItsTable) {
  CopyBatch batch;
  for (Address at = 1; batch.Add(at, kGiB + at, CopyBatch::kMaxCopyBytes);) at += kMiB;
  EXPECT_GT(batch.size(), 100);
  EXPECT_LT(batch.size(), CopyBatch::kMaxCopies);
}

// Addresses are indices of `memory`.
struct Machine {
  std::vector<uint8_t> memory = std::vector<uint8_t>(kMiB);
  bool takes_pitches = true;
  bool takes_batches = true;
  bool host = false;
  Status fill_failure;
  uint64_t calls = 0;
  uint64_t marks = 0;
  bool stalled = false;  // No mark is reached.

  void Apply(const Transfer& t) {
    for (uint64_t i = 0; i < t.shape.count; ++i) {
      std::memcpy(&memory.at(t.dst + i * t.shape.dst_stride),
                  &memory.at(t.src + i * t.shape.src_stride), t.shape.block);
    }
  }
};

class PlainStream final : public NativeStream {
 public:
  explicit PlainStream(Machine& machine) : machine_(machine) {}

  Status Copy(Address dst, Address src, uint64_t size) override {
    ++machine_.calls;
    machine_.Apply({dst, src, Shape::Contiguous(size)});
    return {};
  }
  Result<bool> CopyAll(const CopyBatch& batch) override {
    ++machine_.calls;
    // A refusal may come when some of the copies have been made.
    for (size_t i = batch.size() / (machine_.takes_batches ? 1 : 2); i-- > 0;) {
      machine_.Apply({batch.dsts()[i], batch.srcs()[i], Shape::Contiguous(batch.sizes()[i])});
    }
    return machine_.takes_batches;
  }
  Result<bool> CopyPitched(const Transfer& transfer) override {
    ++machine_.calls;
    EXPECT_GE(std::min(transfer.shape.src_stride, transfer.shape.dst_stride), transfer.shape.block);
    if (machine_.takes_pitches) machine_.Apply(transfer);
    return machine_.takes_pitches;
  }
  Status Fill(Address dst, uint64_t size, uint8_t value) override {
    std::memset(&machine_.memory.at(dst), value, size);
    return machine_.fill_failure;
  }
  // Every kernel and graph adds to the first byte.
  Status Run(const Launch& launch) override {
    ++machine_.calls;
    machine_.memory[0] += static_cast<uint8_t>(launch.arguments[0][0]);
    return {};
  }
  Status Replay(Graph& /*graph*/) override {
    ++machine_.calls;
    machine_.memory[0] += 100;
    return {};
  }
  Result<bool> IsHostMemory(Address /*address*/) override { return machine_.host; }
  Status Mark() override {
    ++machine_.marks;
    return {};
  }
  Result<uint64_t> Reached() override { return machine_.stalled ? 0 : machine_.marks; }
  void Await(uint64_t /*mark*/) override {}

 private:
  Machine& machine_;
};

struct PlainGraph final : Graph {
  Status Update(uint32_t /*step*/, const Work& /*work*/) override { return {}; }
};

Launch Adding(uint8_t amount) {
  Launch launch{};
  launch.arguments.Add(std::as_bytes(std::span(&amount, 1)));
  return launch;
}

class BatchStreamTest : public ::testing::Test {
 protected:
  // Returns how many turns it took.
  int Finish() {
    const uint64_t mark = Must(stream->Mark());
    int turns = 1;
    Progress progress = Must(stream->Poll());
    for (; progress.worked; ++turns) progress = Must(stream->Poll());
    EXPECT_EQ(progress.reached, mark);
    return turns;
  }

  Machine machine;
  PlainGraph graph;
  std::unique_ptr<Stream> stream = MakeBatchStream(std::make_unique<PlainStream>(machine));
};

TEST_F(BatchStreamTest, RandomDependentWorkMatchesDoingItInOrder) {
  std::mt19937_64 random(7);
  for (uint8_t& byte : machine.memory) byte = random();
  Machine reference = machine;
  for (int round = 0; round < 40; ++round) {
    machine.takes_pitches = round % 2 == 0;
    machine.host = round % 4 < 2;
    machine.takes_batches = round % 8 < 4;
    for (int i = 0; i < 300; ++i) {
      const uint64_t count = random() % 4 == 0 ? 1 + random() % 200 : 1;
      const uint64_t block = 1 + random() % (count == 1 ? 1 << random() % 18 : 40);
      const Shape shape{count, block, block + random() % 3, random() % (2 * block)};
      const Transfer transfer{random() % (kMiB / 2), random() % (kMiB / 2), shape};
      if (RangesMeet(transfer.dst, shape.dst_extent(), transfer.src, shape.src_extent())) {
        Must(stream->Fill(transfer.dst, block, i));
        std::memset(&reference.memory[transfer.dst], i, block);
      } else {
        Must(stream->Copy(transfer));
        reference.Apply(transfer);
      }
    }
    Finish();
    ASSERT_TRUE(machine.memory == reference.memory) << "round " << round;
  }
}

TEST_F(BatchStreamTest, AThousandIndependentCopiesTakeOneCall) {
  for (Address at = 0; at < 100'000; at += 100) {
    Must(stream->Copy({kMiB / 2 + at, at, Shape::Contiguous(100)}));
  }
  EXPECT_EQ(Finish(), 1);
  EXPECT_EQ(machine.calls, 1);
}

TEST_F(BatchStreamTest, RereadSourcesTakeFewCalls) {
  Must(stream->Copy({kMiB / 2, 0, {.count = 65536, .block = 4, .dst_stride = 8, .src_stride = 0}}));
  Must(stream->Copy({kMiB / 2, 0, {.count = 65536, .block = 4, .dst_stride = 8, .src_stride = 1}}));
  Finish();
  EXPECT_LE(machine.calls, 17 + 4);
}

TEST_F(BatchStreamTest, ACopyThatGoesBlockByBlockIsSpreadOverTurns) {
  machine.takes_pitches = false;
  Must(stream->Copy(
      {kMiB / 2, 0, {.count = 100'000, .block = 1, .dst_stride = 3, .src_stride = 2}}));
  EXPECT_GT(Finish(), 40);
}

TEST_F(BatchStreamTest, KernelsAndGraphsStartAtOnceAndKeepTheirPlaceAmongCopies) {
  Must(stream->Run(Adding(1)));
  EXPECT_EQ(machine.memory[0], 1);
  Must(stream->Copy({1, 0, Shape::Contiguous(1)}));
  Must(stream->Replay(graph));
  Must(stream->Copy({2, 0, Shape::Contiguous(1)}));
  Must(stream->Run(Adding(2)));
  Finish();
  EXPECT_THAT(std::vector(&machine.memory[0], &machine.memory[3]),
              ::testing::ElementsAre(103, 1, 101));
}

TEST_F(BatchStreamTest, AStalledDriverIsGivenABoundedNumberOfKernels) {
  machine.stalled = true;
  for (int i = 0; i < 5000; ++i) Must(stream->Run(Adding(1)));
  while (Must(stream->Poll()).worked) {
  }
  EXPECT_LT(machine.calls + machine.marks, 600);
  machine.stalled = false;
  Finish();
  EXPECT_EQ(machine.calls, 5000);
}

TEST_F(BatchStreamTest, AStalledDriverIsGivenABoundedAmountOfArguments) {
  const std::vector<std::byte> large(4 * kKiB);
  Launch launch{};
  launch.arguments.Add(large);
  machine.stalled = true;
  for (int i = 0; i < 1000; ++i) Must(stream->Run(launch));
  while (Must(stream->Poll()).worked) {
  }
  EXPECT_LE(machine.calls * large.size(), kMiB / 2);
  machine.stalled = false;
  Finish();
  EXPECT_EQ(machine.calls, 1000);
}

TEST_F(BatchStreamTest, AStalledDriverIsGivenTwoGraphs) {
  machine.stalled = true;
  for (int i = 0; i < 10; ++i) Must(stream->Replay(graph));
  while (Must(stream->Poll()).worked) {
  }
  EXPECT_EQ(machine.calls, 2);
  machine.stalled = false;
  Finish();
  EXPECT_EQ(machine.calls, 10);
}

TEST_F(BatchStreamTest, DestructionFinishesTheWork) {
  Must(stream->Fill(0, 1, 9));
  Must(stream->Copy({1, 0, Shape::Contiguous(1)}));
  stream.reset();
  EXPECT_EQ(machine.memory[1], 9);
}

TEST_F(BatchStreamTest, NothingRunsAfterAFailure) {
  machine.fill_failure = Fail(Code::kAborted, "lost");
  Must(stream->Fill(0, 1, 9));
  Must(stream->Copy({1, 0, Shape::Contiguous(1)}));
  EXPECT_THAT(Outcome(stream->Mark().status()), FailedWith("ABORTED", "lost"));
  EXPECT_THAT(Outcome(stream->Poll().status()), FailedWith("ABORTED", "lost"));
  stream.reset();
  EXPECT_EQ(machine.calls + machine.marks, 0);
}

}  // namespace
}  // namespace acceld::backend
