#include "daemon/graph/dag.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace acceld::graph {

Lists::Lists(uint32_t size, uint32_t to_bound, std::span<const Edge> edges)
    : starts_(size + 1), items_(edges.size()) {
  for (const Edge& edge : edges) ++starts_[edge.from + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<uint32_t> ends(starts_);
  for (const Edge& edge : edges) items_[ends[edge.from]++] = edge.to;

  std::vector<uint32_t> last_list(to_bound, UINT32_MAX);
  uint32_t kept = 0;
  for (uint32_t list = 0; list < size; ++list) {
    for (uint32_t at = std::exchange(starts_[list], kept); at < ends[list]; ++at) {
      if (std::exchange(last_list[items_[at]], list) != list) items_[kept++] = items_[at];
    }
  }
  starts_[size] = kept;
  items_.resize(kept);
}

Dag::Dag(uint32_t nodes, std::vector<Edge> edges) : after(nodes, nodes, edges) {
  for (Edge& edge : edges) std::swap(edge.from, edge.to);
  before = Lists(nodes, nodes, edges);

  std::vector<uint32_t> missing(nodes);
  order.reserve(nodes);
  for (uint32_t node = 0; node < nodes; ++node) {
    missing[node] = before[node].size();
    if (missing[node] == 0) order.push_back(node);
  }
  for (size_t done = 0; done < order.size(); ++done) {
    for (const uint32_t next : after[order[done]]) {
      if (--missing[next] == 0) order.push_back(next);
    }
  }
}

std::optional<Edge> Dag::FindCycle() const {
  if (order.size() == size()) return std::nullopt;
  std::vector<bool> ordered(size());
  for (const uint32_t node : order) ordered[node] = true;
  // Each node that is left depends on another, so walking back from any of them comes round.
  std::vector<bool> visited(size());
  Edge edge{
      static_cast<uint32_t>(std::find(ordered.begin(), ordered.end(), false) - ordered.begin())};
  do {
    edge.to = edge.from;
    visited[edge.to] = true;
    const std::span<const uint32_t> earlier = before[edge.to];
    edge.from =
        *std::find_if(earlier.begin(), earlier.end(), [&](uint32_t n) { return !ordered[n]; });
  } while (!visited[edge.from]);
  return edge;
}

}  // namespace acceld::graph
