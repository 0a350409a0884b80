// Runs one queue: takes commands from its ring, checks them, and issues them in order.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/worker/replay.h"
#include "daemon/worker/strand.h"
#include "proto/shm/ring.h"

namespace acceld::worker {

class Executor final : public Driver {
 public:
  // The client that the queue belongs to. It outlives every turn until Close.
  class Owner {
   public:
    virtual Bindings& bindings() = 0;
    // Wakes the client's queues when the timeline's doorbell rings.
    virtual Status WatchTimeline(Binding& timeline) = 0;
    // A queue is about to sleep.
    virtual void OnIdle() = 0;

   protected:
    ~Owner() = default;
  };

  struct RingParts {
    posix::Mapping memory;
    shm::Doorbell worker_doorbell;
    shm::Doorbell client_doorbell;
  };

  static Result<std::shared_ptr<Executor>> Start(Context& context, Owner& owner, RingParts ring,
                                                 Lane lane);
  Executor(Context& context, Owner& owner, RingParts ring, Lane lane);

  uint64_t TakeTurn() override;
  void PrepareToSleep() override;

  // Holds `latch` until the command has ended, or the queue is closed.
  void HoldUntilEnded(uint64_t sequence, Latch latch);

  // Holds `latch` until the work that has begun, and that uses the buffer, has ended.
  void HoldWhileUsing(const Import& buffer, const Latch& latch);

  // Whether nothing will happen unless the client submits, or somebody signals.
  bool AtRest();
  // Whether it waits for a timeline, or for another queue's launch.
  bool blocked() const { return blocked_ || (launching_ && replay_->waits()); }

  // Fails the queue once the work in flight has completed. Later commands are skipped, and the
  // timelines that they were to signal fail.
  void Fail(Fault fault);

  // Takes no more commands. Holds `latch` until the work in flight has completed.
  void Close(Latch latch);

 private:
  // For a timeline's value, or an executable's ticket. By handle, so that a client which rewrites
  // the slot cannot make the queue hold a binding.
  struct Wait {
    Handle handle;
    uint64_t value;
    bool operator==(const Wait&) const = default;
  };

  uint64_t Work();
  Status Feed(uint64_t& cost);
  Result<uint64_t> BeginOnTimeline(const Command& command);
  Result<uint64_t> BeginWithFollowers(const shm::WireCommand& head);
  Status Gather(const shm::WireCommand& head);
  uint64_t ContinueLaunch();
  uint64_t Block(Wait wait);
  void Take(shm::Op op);
  void TakeGathered();
  uint64_t Skip();
  void FailCommand(const Status& status);

  // Calls `visit(binding, value)` for each thing that the queue is blocked on.
  template <typename Visit>
  void ForEachWait(const Visit& visit);

  Context& context_;
  Owner* owner_;  // Null once closed.
  shm::RingConsumer ring_;
  Undo doorbell_watch_;
  Strand strand_;
  std::unique_ptr<Replay> replay_;  // From the first launch on.
  bool idle_ = true;                // Only a command in the ring can give it work.

  // The command after the last one taken, if it has begun: a transfer, a launch or a wait.
  shm::Op transfer_op_{};
  bool launching_ = false;
  std::optional<Wait> blocked_;
  std::vector<shm::WireCommand> gathered_;  // A private copy of one with followers.

  std::optional<Fault> fault_;
  bool fault_published_ = false;
  std::multimap<uint64_t, Latch> fences_;
};

}  // namespace acceld::worker
