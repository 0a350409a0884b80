// The process's copy threads. They take a chunk from each offered backlog in turn, and sleep when
// there is none. They only add speed: a backlog's own threads can finish it without them.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "backends/host/backlog.h"
#include "backends/host/event_count.h"
#include "backends/host/threads.h"

namespace acceld::backend::host {

class Crew {
 public:
  // A backlog that the crew may still look at after its stream has gone.
  struct Task {
    Backlog backlog;
    std::atomic<bool> listed = false;  // Changes under the crew's lock.
  };

  // Up to `helpers` threads work beside the one that offers. They start with the first offer.
  explicit Crew(uint32_t helpers) : places_(helpers + 1), calls_(helpers + 1) {}
  ~Crew();

  // Asks for help, if there is enough to share. Never waits, and so may come to nothing: call it
  // again after each chunk.
  void Offer(const std::shared_ptr<Task>& task);

 private:
  void Enlist(const std::shared_ptr<Task>& task);
  void Lead(uint32_t place);
  void Serve(uint32_t place);
  std::shared_ptr<Task> Next(uint32_t place);

  // Each place has a thread. The one in the offering thread's place stands aside.
  const Places places_;
  std::atomic<uint32_t> taken_place_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<EventCount> calls_;
  std::mutex mutex_;
  std::deque<std::shared_ptr<Task>> tasks_;
  std::jthread leader_;
};

}  // namespace acceld::backend::host
