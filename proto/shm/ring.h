// A queue's shared memory: a header, then a ring of 64-byte slots from one client to one worker.
//
//   offset  field        written by
//        0  worker_gate  the worker arms it, the client trips it
//      128  client_gate  the client arms it, the worker trips it
//      256  failure      the worker, or the broker when the worker has died
//      264  detail       the same, once, before `failure`
//     1288  abandoned    the broker, when the worker has died
//     4096  slots        the client writes a command, the worker then its outcome
//
// Commands (command.h) are numbered from 1, followers too, and command n stands in slot
// n % kRingSlots. A head is written after its followers, and ends with them. A slot's first word is
//
//   | sequence number: 56 | done: 1 | skipped: 1 | opcode: 6 |
//
// There is no head or tail index: a round trip moves one cache line there and back. Each side keeps
// its position to itself, and the worker trusts nothing that it reads here.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "proto/base/ids.h"
#include "proto/base/limits.h"
#include "proto/posix/memory.h"
#include "proto/shm/command.h"
#include "proto/shm/doorbell.h"
#include "proto/shm/failure.h"

namespace acceld::shm {

inline constexpr uint64_t kRingSlots = limits::kCommandsPerQueue;

struct alignas(64) Slot {
  static constexpr uint64_t kDone = 0x80;
  static constexpr uint64_t kSkipped = 0x40;
  static constexpr uint64_t kOpBits = 0x3f;

  // Reads each field once.
  WireCommand Load(uint64_t seen_head) const {
    constexpr auto kAny = std::memory_order_relaxed;
    return {static_cast<Op>(seen_head & kOpBits),
            {target.load(kAny),
             source.load(kAny),
             offset.load(kAny),
             operand.load(kAny),
             {count.load(kAny), block.load(kAny), dst_stride.load(kAny), src_stride.load(kAny)}}};
  }

  void Store(const Operands& operands) {
    constexpr auto kAny = std::memory_order_relaxed;
    target.store(operands.target, kAny);
    source.store(operands.source, kAny);
    offset.store(operands.offset, kAny);
    operand.store(operands.operand, kAny);
    count.store(operands.shape.count, kAny);
    block.store(operands.shape.block, kAny);
    dst_stride.store(operands.shape.dst_stride, kAny);
    src_stride.store(operands.shape.src_stride, kAny);
  }

  std::atomic<uint64_t> head;
  std::atomic<Handle> target, source;
  std::atomic<uint64_t> offset, operand, count, block, dst_stride, src_stride;
};

struct RingHeader {
  // The first failure stands. `message` may be empty, and the failure then speaks for itself.
  void SetFailure(Failure cause, std::string_view message);

  alignas(kApart) Gate worker_gate;
  alignas(kApart) Gate client_gate;
  alignas(kApart) FailureCell failure;
  std::array<char, 1024> detail;
  std::atomic<bool> abandoned;
};

struct RingLayout {
  Slot& slot(uint64_t sequence) { return slots[sequence % kRingSlots]; }

  RingHeader header;
  alignas(4096) std::array<Slot, kRingSlots> slots;
};
static_assert(sizeof(Slot) == 64 && offsetof(RingLayout, slots) == 4096);
static_assert(offsetof(RingHeader, failure) == 256 && offsetof(RingHeader, abandoned) == 1288);

// What the two ends have in common.
class RingEnd {
 public:
  static Result<posix::Mapping> Map(int fd);

  RingEnd(posix::Mapping memory, Doorbell worker_doorbell, Doorbell client_doorbell)
      : mapping_(std::move(memory)),
        ring_(mapping_.As<RingLayout>()),
        worker_doorbell_(std::move(worker_doorbell)),
        client_doorbell_(std::move(client_doorbell)) {}

 protected:
  posix::Mapping mapping_;
  RingLayout* ring_;
  Doorbell worker_doorbell_;
  Doorbell client_doorbell_;
};

// The client's end. Pushing, HasRoom and FindUnfinished need a lock around them; the rest do not.
class RingProducer : public RingEnd {
 public:
  using RingEnd::RingEnd;

  uint64_t submitted() const { return submitted_.load(std::memory_order_acquire); }

  // `slots` is at most kRingSlots.
  bool HasRoom(uint64_t slots = 1) {
    const uint64_t last = submitted_.load(std::memory_order_relaxed) + slots;
    while (last - known_ended_ > kRingSlots) [[unlikely]] {
        if (!LearnOfEnds()) return false;
      }
    return true;
  }

  // Needs HasRoom(). Returns the command's sequence number.
  uint64_t Push(const WireCommand& command) {
    const uint64_t sequence = submitted_.load(std::memory_order_relaxed) + 1;
    Write(sequence, command, std::memory_order_seq_cst);
    return Announce(sequence);
  }

  // Whole commands, each a head with its followers, which the worker then sees all at once. Needs
  // room for them. Returns the last one's sequence number.
  uint64_t PushAll(WireSpan commands) {
    const uint64_t first = submitted_.load(std::memory_order_relaxed) + 1;
    for (size_t i = 1; i < commands.size(); ++i) {
      Write(first + i, commands[i], std::memory_order_release);
    }
    Write(first, commands.front(), std::memory_order_seq_cst);
    return Announce(first + commands.size() - 1);
  }

  // Whether the command has completed or been skipped. Pairs with RingConsumer::End.
  bool HasEnded(uint64_t sequence) const {
    return sequence == 0 || ring_->slot(sequence).head.load() >= (sequence << 8 | Slot::kDone);
  }

  bool HasCompleted(uint64_t sequence) const {
    const uint64_t head = ring_->slot(sequence).head.load();
    const uint64_t done = sequence << 8 | Slot::kDone;
    // A slot is used again only while the queue has not failed.
    return sequence == 0 || (head >= done && (head & ~Slot::kOpBits) != (done | Slot::kSkipped));
  }

  // The latest command that has not completed and for which `wanted(sequence, command)`, or 0.
  template <typename Predicate>
  uint64_t FindUnfinished(const Predicate& wanted) const {
    for (uint64_t sequence = submitted(); !HasCompleted(sequence); --sequence) {
      const Slot& slot = ring_->slot(sequence);
      if (wanted(sequence, slot.Load(slot.head.load(std::memory_order_relaxed)))) return sequence;
    }
    return 0;
  }

  std::optional<Failure> failure() const { return ring_->header.failure.Get(); }
  // The worker has died, and will end no more commands.
  bool abandoned() const { return ring_->header.abandoned.load(); }
  // The failure in the worker's own words, where it left any. OK if there is none.
  Status status() const;
  // Whether status() has returned one.
  bool failure_was_read() const { return failure_was_read_; }

  Gate& gate() { return ring_->header.client_gate; }
  const Doorbell& doorbell() const { return client_doorbell_; }

 private:
  // One look far ahead saves fetching each slot's line twice, to read it and then to write it.
  bool LearnOfEnds() {
    for (uint64_t ahead = kRingSlots; ahead > 0; ahead /= 4) {
      if (HasEnded(known_ended_ + ahead)) {
        known_ended_ += ahead;
        return true;
      }
    }
    return false;
  }

  void Write(uint64_t sequence, const WireCommand& command, std::memory_order order) {
    Slot& slot = ring_->slot(sequence);
    slot.Store(command.operands);
    slot.head.store(sequence << 8 | static_cast<uint64_t>(command.op), order);  // For HasNext.
  }

  uint64_t Announce(uint64_t last) {
    submitted_.store(last, std::memory_order_release);
    if (ring_->header.worker_gate.Trip(last)) worker_doorbell_.Ring();
    return last;
  }

  std::atomic<uint64_t> submitted_ = 0;
  uint64_t known_ended_ = 0;
  mutable std::atomic<bool> failure_was_read_ = false;
};

// The worker's end, for one thread.
class RingConsumer : public RingEnd {
 public:
  using RingEnd::RingEnd;

  uint64_t taken() const { return taken_; }
  uint64_t ended() const { return ended_; }

  // Pairs with Push.
  bool HasNext() const { return ring_->slot(taken_ + 1).head.load() >> 8 == taken_ + 1; }

  // A private copy of the next command or one of its followers, which the client can no longer
  // change. Needs HasNext().
  WireCommand Peek(uint32_t follower = 0) const {
    const Slot& slot = ring_->slot(taken_ + 1 + follower);
    return slot.Load(slot.head.load(std::memory_order_relaxed));
  }

  void Take(Op op) { ops_[++taken_ % kRingSlots] = op; }

  // Ends the commands up to `last`, which have been taken.
  void End(uint64_t last, bool skipped) {
    if (ended_ >= last) return;
    const auto head = [&](uint64_t sequence) {
      return sequence << 8 | Slot::kDone | (skipped ? Slot::kSkipped : 0) |
             static_cast<uint64_t>(ops_[sequence % kRingSlots]);
    };
    while (++ended_ < last) ring_->slot(ended_).head.store(head(ended_), std::memory_order_release);
    ring_->slot(last).head.store(head(last));
    if (ring_->header.client_gate.Trip(last)) client_doorbell_.Ring();
  }

  void SetFailure(Failure failure, std::string_view detail);

  // Asks for the doorbell when the next command comes. Look at the ring again afterwards.
  void Arm() { ring_->header.worker_gate.Arm(taken_ + 1); }
  const Doorbell& doorbell() const { return worker_doorbell_; }

 private:
  uint64_t taken_ = 0;
  uint64_t ended_ = 0;
  // Kept here so that ending a command only writes its slot.
  std::array<Op, kRingSlots> ops_{};
};

}  // namespace acceld::shm
