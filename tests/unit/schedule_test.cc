#include "daemon/graph/schedule.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace acceld::graph {
namespace {

using Mode = Site::Mode;
using Set = std::bitset<64>;

constexpr Site kFirst{Mode::kNative, DeviceIndex{0}};
constexpr Site kSecond{Mode::kNative, DeviceIndex{1}};
constexpr Site kWait{Mode::kAlone, DeviceIndex{0}};

std::vector<Set> Ancestors(const Dag& dag) {
  std::vector<Set> sets(dag.size());
  for (const uint32_t node : dag.order) {
    for (const uint32_t earlier : dag.before[node]) (sets[node] |= sets[earlier]).set(earlier);
  }
  return sets;
}

TEST(Dag, FindsAnEdgeOfTheCycleItself) {
  EXPECT_FALSE(Dag(3, {{0, 1}, {0, 1}, {1, 2}, {0, 2}}).FindCycle());
  EXPECT_EQ(Dag(2, {{1, 1}, {1, 0}}).FindCycle()->to, 1);
  // Node 0 only hangs from the cycle, and node 4 only leads to it.
  const Edge edge = *Dag(5, {{1, 0}, {1, 2}, {2, 3}, {3, 1}, {4, 2}}).FindCycle();
  EXPECT_EQ(edge.to, edge.from % 3 + 1);
  EXPECT_TRUE(edge.from >= 1 && edge.from <= 3);
}

TEST(Schedule, KeepsADevicesWorkTogether) {
  const Dag diamond(6, {{0, 1}, {1, 2}, {1, 3}, {2, 4}, {3, 4}, {4, 5}});
  EXPECT_EQ(Schedule(diamond, std::vector(6, kFirst)).size(), 1);
  EXPECT_EQ(Schedule(diamond, std::vector{kWait, kFirst, kFirst, kFirst, kFirst, kWait}).size(), 3);
  EXPECT_EQ(Schedule(diamond, std::vector{kFirst, kFirst, kSecond, kSecond, kFirst, kFirst}).size(),
            3);
  EXPECT_EQ(Schedule(diamond, std::vector(6, Site{Mode::kNative, {}, 0.25})).size(), 2);
  // An edge from before a wait does not split what comes after it.
  const Dag skips(5, {{0, 2}, {1, 2}, {2, 3}, {0, 3}, {3, 4}, {1, 4}});
  EXPECT_EQ(Schedule(skips, std::vector{kFirst, kWait, kFirst, kFirst, kFirst}).size(), 3);
  EXPECT_EQ(Schedule(Dag(3, {{0, 1}, {1, 2}}), std::vector(3, Site{Mode::kInOrder})).size(), 1);
}

TEST(Schedule, KeepsEveryEdgeAndMakesNoNodeWaitForAnotherSiteInVain) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    const uint32_t size = 1 + random() % 40;
    std::vector<Site> sites(size);
    std::vector<Edge> edges;
    const uint32_t variety = 1 + random() % 6;
    for (uint32_t node = 0; node < size; ++node) {
      const Mode mode = random() % variety != 0 ? Mode::kNative : static_cast<Mode>(random() % 3);
      sites[node] = {
          mode, DeviceIndex{static_cast<uint32_t>(random() % variety == 0 ? random() % 3 : 0)}};
      for (uint32_t i = node == 0 ? 0 : random() % 3; i > 0; --i) {
        edges.push_back({static_cast<uint32_t>(random() % node), node});
      }
    }
    const Dag dag(size, edges);
    const Schedule schedule(dag, sites);
    ASSERT_FALSE(schedule.segments.FindCycle());
    const std::vector<Set> needs = Ancestors(dag);
    const std::vector<Set> follows = Ancestors(schedule.segments);
    for (uint32_t a = 0; a < size; ++a) {
      for (uint32_t b = 0; b < size; ++b) {
        const uint32_t of_a = schedule.segment_of[a];
        const uint32_t of_b = schedule.segment_of[b];
        if (of_a == of_b) {
          const auto members = schedule.members[of_a];
          const bool in_order = std::find(members.begin(), members.end(), a) <
                                std::find(members.begin(), members.end(), b);
          ASSERT_TRUE(sites[a] == sites[b] && (in_order || !needs[b][a]));
          ASSERT_TRUE(!in_order || sites[a].mode == Mode::kNative ||
                      (sites[a].mode == Mode::kInOrder && needs[b][a]));
        } else if (needs[b][a] || sites[a] != sites[b]) {
          ASSERT_EQ(follows[of_b][of_a], needs[b][a])
              << "round " << round << ": " << a << ", " << b;
        }
      }
    }
  }
}

}  // namespace
}  // namespace acceld::graph
