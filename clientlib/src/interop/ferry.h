// One queue's copies from and to the caller's private memory, which no worker can reach.
//
// In the queue's ring such a copy, however long, is one wait for a timeline of the ferry's. Once
// the commands before it have completed, the courier moves the bytes and signals. It copies to or
// from mapped memory itself, and stages the rest through a second queue, where nothing ever waits.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "clientlib/src/interop/courier.h"
#include "clientlib/src/stager.h"
#include "clientlib/src/timeline.h"

namespace acceld::client {

// Safe across threads.
class Ferry final : public Errand {
 public:
  enum class Direction : bool { kToBuffer, kFromBuffer };

  Ferry(std::shared_ptr<Client> client, std::shared_ptr<Queue> queue)
      : client_(std::move(client)), queue_(std::move(queue)) {}

  // The view has been checked. `data` is only read on the way to the buffer.
  Status Submit(Direction direction, const acceld_view& view, std::byte* data);

  Connection& connection() const override { return queue_->connection(); }
  bool Step() override;
  bool IsIdle() override { return Current() == nullptr; }
  Need NextNeed() override;

 private:
  struct Job {
    // Moves bytes between `data`, from `at`, and a mapped buffer.
    Status Move(Buffer& mapped, uint64_t mapped_offset, uint64_t at, uint64_t bytes) const;
    uint64_t pieces() const { return (size - 1) / piece + 1; }
    uint64_t BytesOf(uint64_t index) const { return std::min(piece, size - index * piece); }
    uint64_t SlotOf(uint64_t index) const { return index * piece % staging->size(); }

    Direction direction;
    std::shared_ptr<Buffer> buffer;
    uint64_t offset;
    std::byte* data;
    uint64_t size;
    uint64_t piece;
    std::shared_ptr<Buffer> staging{};  // Null if `buffer` is mapped.
    uint64_t sequence = 0;              // Of its wait.

    // In pieces: those that the CPU has moved, that the second queue has been given, and has done.
    uint64_t moved = 0, sent = 0, landed = 0;
  };

  // Returns whether a short job could do without the courier. If not, it may have left it less to
  // do.
  Result<bool> TryShortCut(Job& job);
  std::optional<uint64_t> TakeExpress(uint64_t size);
  Status PrepareStaging(Job& job);

  Job* Current();
  bool HasTurn(const Job& job) const;
  Status CheckStands() const;
  Status MovePiece(Job& job);
  Status SendPiece(Job& job);
  Queue::Completion NextLanding(const Job& job) const;
  // Returns whether there was a step to take.
  Result<bool> Advance(Job& job);
  // These two drop jobs before their end shows, so that whoever sees it and then closes a buffer
  // has the last hold on it.
  void Finish(const Job& job);
  void FailAll(const Status& failure);

  std::shared_ptr<Client> client_;
  std::shared_ptr<Queue> queue_;

  std::mutex submit_mutex_;  // Held while the ring is full, so the courier never takes it.
  // These three are set before the first job that needs them.
  Courier* courier_ = nullptr;
  std::shared_ptr<Timeline> done_;  // Counts the jobs.
  std::unique_ptr<Stager> stager_;
  uint64_t jobs_submitted_ = 0;
  // Stages short copies, whose device half the queue itself does. It is free when the queue is
  // idle.
  std::shared_ptr<Buffer> express_;
  uint64_t express_used_ = 0;
  uint64_t last_express_write_ = 0;

  std::mutex jobs_mutex_;
  std::list<Job> jobs_;

  // The courier's own.
  uint64_t jobs_finished_ = 0;
  uint64_t last_finished_ = 0;  // A sequence number.
};

}  // namespace acceld::client
