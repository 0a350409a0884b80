// The process's copy threads. They take a chunk from each offered backlog in turn, and sleep when
// there is none. They only add speed: a backlog's own threads can finish it without them.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "backends/host/backlog.h"
#include "backends/host/event_count.h"

namespace acceld::backend::host {

class Crew {
 public:
  // A backlog that the crew may still look at after its stream has gone.
  struct Task {
    Backlog backlog;
    std::atomic<bool> listed = false;  // Changes under the crew's lock.
  };

  // The threads start with the first offer.
  explicit Crew(uint32_t threads) : threads_(threads) {}
  ~Crew();

  // Asks for help, if there is enough to share. Never waits, and so may come to nothing: call it
  // again after each chunk.
  void Offer(const std::shared_ptr<Task>& task);

 private:
  void Serve();
  std::shared_ptr<Task> Next();

  const uint32_t threads_;
  std::mutex mutex_;
  std::deque<std::shared_ptr<Task>> tasks_;
  std::atomic<bool> stopping_ = false;
  EventCount offered_;
  std::jthread first_;
};

}  // namespace acceld::backend::host
