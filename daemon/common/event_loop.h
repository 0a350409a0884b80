// One thread's descriptors, timers and tasks.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/any_invocable.h>
#include <sys/epoll.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "proto/base/clock.h"
#include "proto/posix/fd.h"

namespace acceld {

using Task = absl::AnyInvocable<void()>;

// Runs a task when destroyed: the handle by which something is undone or cancelled.
class [[nodiscard]] Undo {
 public:
  Undo() = default;
  explicit Undo(Task task) : task_(std::move(task)) {}
  Undo(Undo&& other) noexcept : task_(std::exchange(other.task_, nullptr)) {}
  Undo& operator=(Undo other) noexcept {
    std::swap(task_, other.task_);
    return *this;
  }
  ~Undo() {
    if (task_) task_();
  }

  explicit operator bool() const { return task_ != nullptr; }

 private:
  Task task_;
};

// Runs a task when its last copy has gone. Each step that the task must wait for holds a copy.
using Latch = std::shared_ptr<const Undo>;

inline Latch WhenReleased(Task task) { return std::make_shared<const Undo>(std::move(task)); }

// Only Post may be called from other threads. A callback may cancel itself, or any other.
class EventLoop {
 public:
  using Handler = absl::AnyInvocable<void(uint32_t events)>;

  static Result<std::unique_ptr<EventLoop>> Create();

  // Calls `handler` on epoll's `events` until the result is destroyed, which must precede closing.
  Result<Undo> Watch(int fd, uint32_t events, Handler handler);
  void Rewatch(int fd, uint32_t events);

  // Calls `task` once, unless the result has been destroyed by then.
  Undo After(Duration delay, Task task);

  // Calls `task` soon, outside the current callback.
  void Post(Task task);

  // Handles what is ready, first waiting for something if `block`. Returns whether there was any.
  bool RunOnce(bool block);

 private:
  struct Watcher {
    uint32_t serial;  // Tells a descriptor from an earlier one of the same number.
    std::shared_ptr<Handler> handler;
  };

  EventLoop() = default;
  void RunPosted();
  bool RunTimers();

  posix::Fd epoll_;
  absl::flat_hash_map<int, Watcher> watchers_;
  std::map<std::pair<Deadline, uint32_t>, Task> timers_;
  uint32_t serial_ = 0;

  posix::Fd posted_signal_;
  std::mutex posted_mutex_;
  std::vector<Task> posted_;
  Undo posted_watch_;
};

}  // namespace acceld
