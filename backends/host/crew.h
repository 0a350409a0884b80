// Threads that take turns at the tasks on offer, and sleep when there is nothing to do. They start
// with the first offer, and keep to their places.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "backends/host/event_count.h"
#include "backends/host/threads.h"

namespace acceld::backend::host {

class Crew {
 public:
  // Work that several threads may take turns at, at once. It is offered to one crew.
  class Task {
   public:
    virtual ~Task() = default;
    virtual bool ready() const = 0;
    // Whether it may be ready again soon.
    virtual bool expects_more() const = 0;
    virtual void TakeTurn() = 0;

   private:
    friend class Crew;
    std::atomic<bool> listed_ = false;  // Changes under the crew's lock.
    std::atomic<uint32_t> offers_ = 0;  // Stands in for a fence, which ThreadSanitizer cannot see.
  };

  Crew(const char* name, uint32_t threads);
  ~Crew() { Stop(); }

  // Waits for the threads. Later offers come to nothing.
  void Stop();

  uint32_t size() const { return static_cast<uint32_t>(seats_.size()); }
  uint32_t on_duty() const { return size() - (aside_ != kNobody ? 1 : 0); }

  // Sees to it that so many threads, if there are that many free, are on their way to the task.
  // Never waits, and so comes to nothing if the task is not listed and another thread has the lock.
  void Offer(const std::shared_ptr<Task>& task, uint64_t wanted);

  // Lists the task for as long as it is ready. It may wait for the lock.
  void List(const std::shared_ptr<Task>& task);

  // The caller works beside the crew, so one thread in its place stands aside, until Leave.
  void Join();
  void Leave() { aside_ = kNobody; }

 private:
  static constexpr uint32_t kNobody = UINT32_MAX;

  enum class State : uint8_t { kAsleep, kLooking, kBusy };

  struct alignas(64) Seat {
    std::atomic<State> state = State::kAsleep;
    EventCount call;
  };

  void Append(const std::shared_ptr<Task>& task);
  void Lead(uint32_t seat);
  void Serve(uint32_t seat);
  void Linger(uint32_t seat, const Task& task) const;
  std::shared_ptr<Task> Next(uint32_t seat);

  const char* const name_;
  const Places places_;
  const std::vector<uint32_t> place_of_;  // Each seat's. Seat i is the first of place i.
  std::vector<Seat> seats_;
  std::atomic<uint32_t> aside_ = kNobody;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::deque<std::shared_ptr<Task>> tasks_;
  std::jthread leader_;
};

}  // namespace acceld::backend::host
