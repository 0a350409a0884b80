#include "backends/host/graph.h"

#include <numeric>

namespace acceld::backend::host {

HostGraph::HostGraph(std::span<const Step> steps) : nodes_(steps.size()) {
  // Where each node's successors end, and then, once they are filled in backwards, begin.
  std::vector<size_t> bounds(steps.size() + 1);
  for (const Step& step : steps) {
    for (const uint32_t earlier : step.after) ++bounds[earlier];
  }
  std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
  edges_.resize(bounds.back());
  for (size_t i = steps.size(); i-- > 0;) {
    for (const uint32_t earlier : steps[i].after) edges_[--bounds[earlier]] = &nodes_[i];
  }

  for (size_t i = 0; i < steps.size(); ++i) {
    Node& node = nodes_[i];
    node.Assign(steps[i].work);
    has_kernels_ |= node.grid() != nullptr;
    node.successors = std::span(edges_).subspan(bounds[i], bounds[i + 1] - bounds[i]);
    if (node.successors.size() == 1 &&
        steps[node.successors[0] - nodes_.data()].after.size() == 1) {
      node.link = node.successors[0];
    }
    if (steps[i].after.empty()) {
      roots_.push_back(&node);
    } else {
      node.awaited = node.predecessors = steps[i].after.size();
    }
  }
}

Status HostGraph::Update(uint32_t step, const Work& work) {
  nodes_[step].Assign(work);
  has_kernels_ |= nodes_[step].grid() != nullptr;
  return {};
}

}  // namespace acceld::backend::host
