#include "daemon/worker/plan.h"

#include "tests/support/bytes.h"

namespace acceld::testing {
namespace {

using worker::Piece;
using worker::Plan;

// Runs the pieces as the worker does: directly only where the plan says that is safe.
::testing::AssertionResult MatchesTheReference(const Piece& whole, uint64_t most, size_t size) {
  Bytes actual = RandomBytes(size, 1);
  Bytes expected = actual;
  ReferenceCopy(expected, whole.dst_offset, expected, whole.src_offset, whole.shape);
  for (Plan plan(whole, true); !plan.done();) {
    const auto [dst, src, shape] = plan.Next(most);
    if (shape.empty() || shape.bytes() > most) return ::testing::AssertionFailure() << "bad size";
    for (uint64_t i = 0; i < shape.count * shape.count && !plan.needs_scratch(); ++i) {
      if (RangesMeet(dst + i / shape.count * shape.dst_stride, shape.block,
                     src + i % shape.count * shape.src_stride, shape.block)) {
        return ::testing::AssertionFailure() << "a direct piece overlaps itself";
      }
    }
    ReferenceCopy(actual, dst, actual, src, shape);
  }
  return SameBytes(actual, expected);
}

TEST(Plan, EverySmallOverlapMatchesTheReference) {
  for (uint64_t n = 0; n < 6 * 3 * 4 * 4 * 12 * 12; ++n) {
    uint64_t rest = n;
    const auto digit = [&rest](uint64_t base) { return std::exchange(rest, rest / base) % base; };
    Piece whole{};
    whole.shape.count = digit(6);
    whole.shape.block = 1 + digit(3);
    whole.shape.dst_stride = whole.shape.block + digit(4);
    whole.shape.src_stride = whole.shape.block + digit(4);
    whole.dst_offset = digit(12);
    whole.src_offset = digit(12);
    for (const uint64_t most : {1, 2, 128, 1000}) {
      ASSERT_TRUE(MatchesTheReference(whole, most, 48)) << "case " << n << ", pieces of " << most;
    }
  }
}

TEST(Plan, DistantMoveNeedsNoScratch) {
  constexpr uint64_t kGap = Plan::kShortestDirectMove;
  for (const Piece& move : {Piece{kGap, 0, Shape::Contiguous(3 * kGap + 1)},
                            Piece{0, kGap, Shape::Contiguous(3 * kGap + 1)}}) {
    EXPECT_FALSE(Plan(move, true).needs_scratch());
    EXPECT_TRUE(MatchesTheReference(move, 64 * kGap, 5 * kGap));
  }
}

TEST(Plan, ColumnsOfOneArrayNeedNoScratch) {
  EXPECT_FALSE(Plan({8, 792, {100, 8, 800, 800}}, true).needs_scratch());
  EXPECT_TRUE(Plan({8, 812, {100, 8, 800, 800}}, true).needs_scratch());
}

}  // namespace
}  // namespace acceld::testing
