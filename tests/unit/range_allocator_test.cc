#include "clientlib/src/range_allocator.h"

#include <map>

#include "tests/support/bytes.h"

namespace acceld::testing {
namespace {

using client::RangeAllocator;

TEST(RangeAllocator, NeverOverlapsAndFailsOnlyWhenNoGapIsLongEnough) {
  constexpr uint64_t kCapacity = 100'003;
  RangeAllocator allocator(kCapacity);
  std::map<uint64_t, RangeAllocator::Id> held;
  std::mt19937_64 random(1);
  int failures = 0;
  for (int step = 0; step < 20'000; ++step) {
    if (!held.empty() && random() % 100 < (held.size() > 150 ? 60U : 40U)) {
      const auto victim = std::next(held.begin(), static_cast<int>(random() % held.size()));
      allocator.Free(victim->second);
      ASSERT_EQ(allocator.Find(victim->second), nullptr);
      held.erase(victim);
      continue;
    }
    const uint64_t length = 1 + AnySize(random, 20'000);
    const std::optional<RangeAllocator::Id> id = allocator.Allocate(length, step);
    if (id) {
      ASSERT_EQ(allocator.Find(*id)->length, length);
      ASSERT_EQ(allocator.Find(*id)->note, static_cast<uint64_t>(step));
      ASSERT_TRUE(held.emplace(allocator.Find(*id)->start, *id).second);
    }
    uint64_t end = 0;
    uint64_t longest_gap = 0;
    for (const auto& [start, other] : held) {
      ASSERT_GE(start, end);
      longest_gap = std::max(longest_gap, start - end);
      end = start + allocator.Find(other)->length;
    }
    ASSERT_LE(end, kCapacity);
    if (!id) {
      ASSERT_LT(std::max(longest_gap, kCapacity - end), length);
      ++failures;
    }
  }
  EXPECT_GT(failures, 100);
  for (const auto& [start, id] : held) allocator.Free(id);
  EXPECT_TRUE(allocator.Allocate(kCapacity, 0));
}

TEST(RangeAllocator, OldIdDoesNotNameItsSuccessor) {
  RangeAllocator allocator(1);
  const RangeAllocator::Id first = *allocator.Allocate(1, 0);
  allocator.Free(first);
  ASSERT_TRUE(allocator.Allocate(1, 0));
  EXPECT_EQ(allocator.Find(first), nullptr);
  EXPECT_EQ(allocator.Find(0), nullptr);
  EXPECT_FALSE(RangeAllocator(0).Allocate(1, 0));
}

}  // namespace
}  // namespace acceld::testing
