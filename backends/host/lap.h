// Quick kernels that one thread runs in a row. They are timed together, since reading the clock
// takes longer than one of them may. For one thread at a time.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "backends/host/node.h"

namespace acceld::backend::host {

class Lap {
 public:
  bool empty() const { return count_ == 0; }
  bool full() const { return count_ == nodes_.size() || expected_ >= kWakeTime; }
  Deadline start() const { return start_; }

  // Call it just before the kernel runs.
  void Add(Node& node) {
    if (empty()) {
      start_ = Clock::now();
      expected_ = {};
    }
    expected_ += node.cost();
    nodes_[count_++] = &node;
  }

  // Ends a lap that is not empty, and returns how long it took. If its kernels cannot all have been
  // quick, each is given a share of the blame, so that it is timed alone when it next runs.
  Duration End() {
    const Duration elapsed = Clock::now() - start_;
    const auto count = static_cast<int64_t>(std::exchange(count_, 0));
    const std::span nodes(nodes_.data(), count);
    const bool overran = elapsed > 2 * std::max(count * kQuickTime, expected_);
    if (overran) {
      for (Node* node : nodes) node->Learn(elapsed / count);
    }
    overruns_ = overran ? overruns_ + 1 : 0;
    return elapsed;
  }

  // Ends a lap whose last kernel is still running.
  void Abandon() {
    for (Node* node : std::span(nodes_.data(), std::exchange(count_, 0))) node->Forget();
    ++overruns_;
  }

  // One slow lap may be an interrupt's doing. After two, the estimates are taken to be out of date.
  bool trusted() const { return overruns_ < 2; }
  void Trust() { overruns_ = 0; }

 private:
  size_t count_ = 0;
  uint32_t overruns_ = 0;
  Deadline start_;
  Duration expected_{};
  std::array<Node*, 64> nodes_;
};

}  // namespace acceld::backend::host
