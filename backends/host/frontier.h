// The edges of a graph whose source is finished and that have not been followed yet. They are taken
// one at a time, so that a caller can stop at any point of a wide fan. For one thread at a time.
#pragma once

#include <span>
#include <vector>

#include "backends/host/node.h"

namespace acceld::backend::host {

class Frontier {
 public:
  void Add(std::span<Node* const> targets) {
    if (targets.empty()) return;
    if (!empty()) below_.emplace_back(next_, end_);
    next_ = targets.data();
    end_ = next_ + targets.size();
  }

  bool empty() const { return next_ == end_; }

  // The target of the next edge, and whether that edge is the last that it waits for.
  Node& target() const { return **next_; }
  bool completes() const { return target().awaited == 1; }

  // A target whose count runs out is made ready for the next replay.
  void Follow() {
    Node& node = target();
    node.awaited = completes() ? node.predecessors : node.awaited - 1;
    if (++next_ != end_ || below_.empty()) return;
    std::tie(next_, end_) = below_.back();
    below_.pop_back();
  }

 private:
  Node* const* next_ = nullptr;
  Node* const* end_ = nullptr;
  std::vector<std::pair<Node* const*, Node* const*>> below_;
};

}  // namespace acceld::backend::host
