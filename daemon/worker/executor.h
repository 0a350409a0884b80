// Runs one queue: takes commands from its ring, checks them, and feeds them to its pipeline.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "daemon/worker/pipeline.h"
#include "daemon/worker/transfer.h"

namespace acceld::worker {

class Executor final : public Runnable {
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

  // Holds `latch` until the commands that have begun, and that use the buffer, have ended.
  void HoldWhileUsing(const Import& buffer, const Latch& latch);

  // Whether nothing will happen unless the client submits, or somebody signals.
  bool AtRest();
  bool blocked() const { return blocked_.has_value(); }

  // Fails the queue once the work in flight has completed. Later commands are skipped, and the
  // timelines that they were to signal fail.
  void Fail(shm::Failure failure, std::string detail = {});

  // Takes no more commands. Holds `latch` until the work in flight has completed.
  void Close(Latch latch);

 private:
  // By handle, so that a client which rewrites the slot cannot make the queue hold a binding.
  struct Wait {
    Handle timeline;
    uint64_t value;
    bool operator==(const Wait&) const = default;
  };

  Binding* BlockingTimeline() const;
  uint64_t Work();
  Status Feed(uint64_t& cost);
  void Take(shm::Op op);
  Result<uint64_t> Begin(const Command& command);
  Result<uint64_t> Continue();
  uint64_t Skip();
  void FailCommand(const Status& status);

  Context& context_;
  Owner* owner_;  // Null once closed.
  shm::RingConsumer ring_;
  Undo doorbell_watch_;
  Pipeline pipeline_;
  Workplace workplace_;
  bool idle_ = true;  // Only a command in the ring can give it work.

  // The command after the last one taken, if it has begun: a transfer, or a wait.
  std::optional<Transfer> transfer_;
  shm::Op transfer_op_{};
  std::optional<Wait> blocked_;

  std::optional<shm::Failure> failure_;
  std::string failure_detail_;
  bool failure_published_ = false;
  std::multimap<uint64_t, Latch> fences_;
};

}  // namespace acceld::worker
