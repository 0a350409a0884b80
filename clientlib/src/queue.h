// A queue's ring in the client. Safe across threads.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <string>

#include "clientlib/src/wait.h"
#include "proto/shm/ring.h"

namespace acceld::client {

inline constexpr Duration kForever{-1};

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
      return ring_.status().In("the queue has failed");
    written_[(ring_.submitted() + 1) % shm::kRingSlots] = written;
    return ring_.Push(command);
  }

  Completion CompletionOf(uint64_t sequence) { return {ring_, sequence}; }

  Status Await(uint64_t sequence, Duration timeout) {
    return client::Await(*connection_, CompletionOf(sequence), waiters_, timeout);
  }

  Status Reserve(uint32_t commands, Duration timeout);

  // The unfinished commands are all in the ring, so these cost submission nothing. Each returns a
  // sequence number, or 0.

  // The last command that the worker has yet to end, of those that need the handle. All of them
  // need the queue's own.
  uint64_t LastUseOf(Handle handle, std::optional<shm::Op> only = std::nullopt);
  // The last write to the buffer that has not completed, and perhaps never will.
  uint64_t LastWriteTo(BufferId buffer);

  // If the queue has failed and no call has said so, the buffers whose writes were lost with it.
  std::vector<BufferId> SilentlyLostWrites();
  Status status() const { return ring_.status(); }

 private:
  Status AwaitRoom(std::unique_lock<std::mutex>& lock);

  std::shared_ptr<Connection> connection_;
  Handle handle_;
  std::string device_;
  std::mutex mutex_;
  shm::RingProducer ring_;
  Shelf<shm::Waiter> waiters_;
  // By slot. A buffer may have several handles, so the command itself does not tell.
  std::array<BufferId, shm::kRingSlots> written_{};
};

}  // namespace acceld::client
