#include "daemon/graph/schedule.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <deque>

namespace acceld::graph {
namespace {

// A number for each node. Nodes with the same number belong together.
using Classes = std::vector<uint32_t>;

// Native nodes start as one class for each device, and any others as chains.
Classes FirstClasses(const Dag& dag, std::span<const Site> sites) {
  Classes classes(dag.size());
  for (const uint32_t node : dag.order) {
    const Site site = sites[node];
    const std::span<const uint32_t> before = dag.before[node];
    if (site.mode == Site::Mode::kNative) {
      classes[node] = dag.size() + Raw(site.device);
    } else if (site.mode == Site::Mode::kInOrder && before.size() == 1 &&
               sites[before[0]] == site && dag.after[before[0]].size() == 1) {
      classes[node] = classes[before[0]];
    } else {
      classes[node] = node;
    }
  }
  return classes;
}

// Splits each class by what its nodes reach outside it, along edges of one direction.
//
// A new class is numbered after all that it reaches, so no cycle runs through the new classes.
class Splitter {
 public:
  // `by_node` tells apart the nodes of another class, even where they stay together.
  Splitter(const Classes& old, const Lists& neighbours, bool by_node)
      : old_(old), neighbours_(neighbours), by_node_(by_node), classes_(old.size()) {}

  // Each node comes after its neighbours.
  template <typename Iterator>
  Classes Split(Iterator first, Iterator last) && {
    for (; first != last; ++first) classes_[*first] = ClassOf(*first);
    return std::move(classes_);
  }

 private:
  // Sorted: new classes, then nodes, then the old class.
  using Key = std::vector<uint64_t>;
  static constexpr uint64_t kNode = uint64_t{1} << 32;
  static constexpr uint64_t kOldClass = uint64_t{2} << 32;

  uint32_t ClassOf(uint32_t node) {
    key_.assign({kOldClass | old_[node]});
    std::optional<uint32_t> latest;  // Of the neighbours in the same old class.
    for (const uint32_t other : neighbours_[node]) {
      const bool inside = old_[other] == old_[node];
      if (inside) latest = std::max(latest.value_or(0), classes_[other]);
      const uint64_t reached = inside || !by_node_ ? classes_[other] : kNode | other;
      if (reached != key_.back()) key_.push_back(reached);
    }
    if (latest && std::all_of(key_.begin(), key_.end(), [&](uint64_t reached) {
          const Key& known = keys_[*latest];
          return reached == *latest || std::binary_search(known.begin(), known.end(), reached);
        })) {
      return *latest;
    }
    std::sort(key_.begin(), key_.end());
    key_.erase(std::unique(key_.begin(), key_.end()), key_.end());
    if (const auto found = numbers_.find(key_); found != numbers_.end()) return found->second;
    const auto number = static_cast<uint32_t>(keys_.size());
    return numbers_[keys_.emplace_back(key_)] = number;
  }

  const Classes& old_;
  const Lists& neighbours_;
  bool by_node_;
  Classes classes_;
  Key key_;
  std::deque<Key> keys_;  // By new class.
  absl::flat_hash_map<absl::Span<const uint64_t>, uint32_t> numbers_;
};

}  // namespace

Schedule::Schedule(const Dag& nodes, std::span<const Site> sites) {
  const std::vector<uint32_t>& order = nodes.order;
  Classes classes = FirstClasses(nodes, sites);
  const auto is_native = [](Site site) { return site.mode == Site::Mode::kNative; };
  if (std::any_of(sites.begin(), sites.end(), is_native)) {
    classes = Splitter(classes, nodes.before, true).Split(order.begin(), order.end());
    classes = Splitter(classes, nodes.after, true).Split(order.rbegin(), order.rend());
    // That has made edges between a device's own segments, which only some of their nodes need.
    classes = Splitter(classes, nodes.before, false).Split(order.begin(), order.end());
  }

  struct Filling {
    uint32_t segment = 0;
    double room = -1;
  };
  std::vector<Filling> by_class(nodes.size());
  uint32_t count = 0;
  std::vector<Edge> memberships;
  std::vector<Edge> edges;
  segment_of.resize(nodes.size());
  for (const uint32_t node : order) {
    Filling& filling = by_class[classes[node]];
    if (filling.room < sites[node].share) filling = {count++, 1};
    filling.room -= sites[node].share;
    const uint32_t segment = filling.segment;
    segment_of[node] = segment;
    memberships.push_back({segment, node});
    for (const uint32_t earlier : nodes.before[node]) {
      if (segment_of[earlier] != segment) edges.push_back({segment_of[earlier], segment});
    }
  }
  members = Lists(count, nodes.size(), memberships);
  segments = Dag(count, std::move(edges));
}

}  // namespace acceld::graph
