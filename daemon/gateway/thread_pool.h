// Threads for tasks that may block for ever, so no task ever queues behind another.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>

#include "proto/base/result.h"

namespace acceld::gateway {

class ThreadPool {
 public:
  ThreadPool() = default;
  // Waits for the tasks to end.
  ~ThreadPool();

  // Starts `task` at once, on a spare thread or a new one. Fails if the system has none to give.
  Status Start(std::function<void()> task);

 private:
  void Work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  size_t threads_ = 0;
  size_t spare_ = 0;
  bool closing_ = false;
};

}  // namespace acceld::gateway
