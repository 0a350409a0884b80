// The edges of a graph, and an order that respects them. Everything here takes linear time.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "proto/shm/graph.h"

namespace acceld::graph {

using Edge = shm::GraphEdge;

// For each number below size(), a list of numbers.
class Lists {
 public:
  Lists() = default;
  // Each edge's `to` joins the list of its `from`, in order. Both are below their bounds, and an
  // edge that repeats counts once.
  Lists(uint32_t size, uint32_t to_bound, std::span<const Edge> edges);

  uint32_t size() const { return static_cast<uint32_t>(starts_.size() - 1); }
  std::span<const uint32_t> operator[](uint32_t index) const {
    return {items_.data() + starts_[index], items_.data() + starts_[index + 1]};
  }

 private:
  std::vector<uint32_t> starts_{0};
  std::vector<uint32_t> items_;
};

struct Dag {
  // The edges' ends are below `nodes`.
  Dag(uint32_t nodes, std::vector<Edge> edges);
  Dag() = default;

  uint32_t size() const { return after.size(); }

  // An edge that lies on a cycle, if there is one. `order` is then incomplete.
  std::optional<Edge> FindCycle() const;

  Lists after;
  Lists before;
  std::vector<uint32_t> order;  // Each node comes after those that it depends on.
};

}  // namespace acceld::graph
