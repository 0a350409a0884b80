// The host's graphs: nodes that know their successors. A backlog runs them.
#pragma once

#include <span>
#include <vector>

#include "backends/backend.h"
#include "backends/host/node.h"

namespace acceld::backend::host {

class HostGraph final : public Graph {
 public:
  explicit HostGraph(std::span<const Step> steps);

  Status Update(uint32_t step, const Work& work) override;

  std::span<Node* const> roots() const { return roots_; }
  size_t size() const { return nodes_.size(); }
  bool has_kernels() const { return has_kernels_; }

  // How much work its last replay offered to other threads.
  Duration weight{};

 private:
  std::vector<Node> nodes_;
  std::vector<Node*> roots_;
  std::vector<Node*> edges_;  // Each node's successors, one node after another.
  bool has_kernels_ = false;
};

}  // namespace acceld::backend::host
