// A queue's ring in the client. Safe across threads.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "clientlib/src/footprint.h"
#include "clientlib/src/wait.h"
#include "proto/shm/ring.h"

namespace acceld::client {

inline constexpr Duration kForever{-1};

// Of the last of several commands that are submitted together.
struct Effects {
  std::span<const BufferId> written;  // At most one for each of its followers.
  const std::shared_ptr<Footprint::Version>* footprint = nullptr;
};

class Queue {
 public:
  // The end of one command, and so of all before it.
  class Completion final : public Goal {
   public:
    Completion(shm::RingProducer& ring, uint64_t sequence) : ring_(ring), sequence_(sequence) {}

    bool IsSettled() const override { return ring_.HasEnded(sequence_) || ring_.failure(); }
    Status Outcome() const override {
      return ring_.HasCompleted(sequence_) ? Status() : ring_.status();
    }
    void Arm() const override { ring_.gate().Arm(sequence_); }
    const shm::Doorbell& doorbell() const override { return ring_.doorbell(); }
    std::string Describe() const override {
      return Cat("the queue's command ", sequence_, " has not completed");
    }

   private:
    shm::RingProducer& ring_;
    uint64_t sequence_;
  };

  enum class Use { kAny, kSignal };

  Queue(std::shared_ptr<Connection> connection, Grant grant, posix::Mapping ring);

  Connection& connection() const { return *connection_; }
  Handle handle() const { return handle_; }
  const std::string& device() const { return device_; }
  uint64_t submitted() const { return ring_.submitted(); }
  std::optional<shm::Failure> failure() const { return ring_.failure(); }

  // Blocks while the ring is full. `written` is the buffer that the command writes, if any. Returns
  // the command's sequence number.
  Result<uint64_t> Submit(const shm::WireCommand& command, BufferId written = {}) {
    TRY(connection_->CheckConnected());
    std::unique_lock lock(mutex_);
    if (!ring_.HasRoom()) [[unlikely]]
      TRY(AwaitRoom(lock));
    if (ring_.failure()) [[unlikely]]
      return Refusal();
    written_[(ring_.submitted() + 1) % shm::kRingSlots] = written;
    return ring_.Push(command);
  }

  // Whole commands, with their followers, that fit in a ring. The first blocks for room, and the
  // second returns whether there was any.
  Status SubmitAll(shm::WireSpan commands, const Effects& effects);
  Result<bool> TrySubmitAll(shm::WireSpan commands, const Effects& effects);

  // Whether something that `worker` made was lost with it, this queue being a later worker's.
  bool HasOutlived(uint64_t worker) const { return worker != worker_ && !failure(); }

  bool HasCompleted(uint64_t sequence) const { return ring_.HasCompleted(sequence); }
  Completion CompletionOf(uint64_t sequence) { return {ring_, sequence}; }

  Status Await(uint64_t sequence, Duration timeout) {
    return client::Await(*connection_, CompletionOf(sequence), waiters_, timeout);
  }

  Status Reserve(uint32_t commands, Duration timeout);

  // The unfinished commands are all in the ring, and their footprints beside it, so these cost
  // submission next to nothing. Each returns a sequence number, or 0.

  // The last command that the worker has yet to end, of those that need the handle. All of them
  // need the queue's own.
  uint64_t LastUseOf(Handle handle, Use use = Use::kAny);
  // The last write to the buffer that has not completed, and perhaps never will.
  uint64_t LastWriteTo(BufferId buffer);

  // If the queue has failed and no call has said so, the buffers whose writes were lost with it.
  std::vector<BufferId> SilentlyLostWrites();
  Status status() const { return ring_.status(); }
  // What a submission to a failed queue gets.
  Status Refusal() const;

 private:
  struct Launch {
    uint64_t sequence;
    std::shared_ptr<Footprint::Version> footprint;
  };

  Status AwaitRoom(std::unique_lock<std::mutex>& lock);
  void Remember(uint64_t sequence, const std::shared_ptr<Footprint::Version>& footprint);
  // The latest launch that has not completed and for which `wanted(footprint)`, or 0.
  template <typename Predicate>
  uint64_t FindLaunch(const Predicate& wanted) const;

  std::shared_ptr<Connection> connection_;
  Handle handle_;
  uint64_t worker_;
  std::string device_;
  std::mutex mutex_;
  shm::RingProducer ring_;
  Shelf<shm::Waiter> waiters_;
  // By slot. A buffer may have several handles, so the command itself does not tell.
  std::array<BufferId, shm::kRingSlots> written_{};
  // Oldest first. Of a run of launches with one version of a footprint, only the last.
  std::deque<Launch> launches_;
};

}  // namespace acceld::client
