// The ring thread's time: turns for the queues that have work, and sleep when none has.
#pragma once

#include <memory>
#include <vector>

#include "daemon/common/event_loop.h"
#include "daemon/worker/placement.h"
#include "proto/shm/spinner.h"

namespace acceld::worker {

class Runnable : public std::enable_shared_from_this<Runnable> {
 public:
  virtual ~Runnable() = default;

  // Does a bounded amount of work. Returns about what it cost, in bytes copied; 0 if there was
  // none.
  virtual uint64_t TakeTurn() = 0;

  // Arranges to be woken when there is more to do. One more turn follows, to close the race.
  virtual void PrepareToSleep() = 0;

 private:
  friend class Scheduler;
  bool awake_ = false;
  bool stalled_ = false;
  bool worked_ = false;  // Since the last sweep.
};

// Only the awake are polled, so idle queues cost nothing, however many there are.
class Scheduler {
 public:
  Scheduler(EventLoop& loop, bool spin) : loop_(loop), spinner_(spin) {}

  void Wake(Runnable& runnable);

  // Has the next WakeStalled wake it.
  void Stall(Runnable& runnable);
  void WakeStalled();

  [[noreturn]] void Run();

 private:
  bool Round();
  bool Attend();
  void PutIdleToSleep();

  EventLoop& loop_;
  shm::Spinner spinner_;
  Placement placement_;
  std::vector<std::shared_ptr<Runnable>> awake_;
  std::vector<std::weak_ptr<Runnable>> stalled_;
  uint64_t cost_since_clock_ = 0;
  Deadline next_poll_;
  Deadline next_sweep_;
};

}  // namespace acceld::worker
