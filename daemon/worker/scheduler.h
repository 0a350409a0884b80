// The ring thread's time: turns for the queues that have work, and sleep when none has.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "backends/backend.h"
#include "daemon/common/event_loop.h"
#include "daemon/worker/baton.h"
#include "daemon/worker/placement.h"
#include "proto/base/sizes.h"
#include "proto/shm/spinner.h"

namespace acceld::worker {

// Queues take turns of about this cost, so they share the thread by bytes, not by commands. They
// share an accelerator by bytes too, as each has only two pieces' worth in flight.
inline constexpr uint64_t kTurnCost = 256 * kKiB;
// Of any command, beyond its bytes.
inline constexpr uint64_t kCommandCost = 256;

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

  // Lends the ring thread to a stream of the runnable's, after this round. Returns false if it
  // cannot be spared.
  bool Lend(Runnable& runnable, backend::Stream& stream);

  [[noreturn]] void Run() { baton_.Run(); }

 private:
  struct Loan {
    std::shared_ptr<Runnable> owner;
    backend::Stream* stream;
  };

  // Returns when this thread is no longer the ring thread.
  void Serve();
  bool HonourLoans();
  bool Round();
  bool Attend();
  void PutIdleToSleep();

  EventLoop& loop_;
  shm::Spinner spinner_;
  Placement placement_;
  Baton baton_{[this] { Serve(); }};
  std::deque<Loan> loans_;
  std::vector<std::shared_ptr<Runnable>> awake_;
  std::vector<std::weak_ptr<Runnable>> stalled_;
  uint64_t cost_since_clock_ = 0;
  Deadline next_poll_;
  Deadline next_sweep_;
};

}  // namespace acceld::worker
