// Whether a queue's commands go into a graph instead of its ring. Safe across threads.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "clientlib/src/graph/graph.h"

namespace acceld::client {

class Recorder {
 public:
  bool active() const { return active_.load(std::memory_order_relaxed); }

  // For what only a queue that runs its commands can do.
  Status CheckIdle(const char* verb) const {
    if (!active()) [[likely]]
      return {};
    return Fail(Code::kFailedPrecondition, "cannot ", verb,
                " a queue that is recording: its commands do not run until the graph is launched");
  }

  Status Begin(std::shared_ptr<Graph> graph) {
    const std::lock_guard lock(mutex_);
    if (graph_) return Fail(Code::kFailedPrecondition, "the queue is recording already");
    graph_ = std::move(graph);
    last_.reset();
    active_ = true;
    return {};
  }

  Status End() {
    const std::lock_guard lock(mutex_);
    if (!graph_) return NotRecording();
    active_ = false;
    graph_.reset();
    return {};
  }

  Status Record(const Queue& queue, Result<Command> command) {
    const std::lock_guard lock(mutex_);
    if (!graph_) return NotRecording().In("another thread ended the recording during this call");
    last_ = TRY(graph_->Record(queue, std::move(command)));
    return {};
  }

  Result<uint32_t> Last() {
    const std::lock_guard lock(mutex_);
    if (last_) return *last_;
    return Fail(Code::kFailedPrecondition, "the queue has recorded no command");
  }

 private:
  static Status NotRecording() {
    return Fail(Code::kFailedPrecondition, "the queue is not recording");
  }

  std::atomic<bool> active_ = false;
  std::mutex mutex_;
  std::shared_ptr<Graph> graph_;
  std::optional<uint32_t> last_;
};

}  // namespace acceld::client
