#include "tests/bench/floors.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

namespace acceld::bench {
namespace {

enum SeatState : uint32_t { kServed, kAsked, kAskedAndAsleep };

void SleepWhile(std::atomic<uint32_t>& word, uint32_t value) {
  while (word.load() == value) syscall(SYS_futex, &word, FUTEX_WAIT, value, nullptr);
}

void Wake(std::atomic<uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE, 1); }

template <typename Word>
void SpinUntil(const std::atomic<Word>& word, Word value) {
  while (word.load(std::memory_order_acquire) != value) {
  }
}

}  // namespace

void Baton::PassSpinning(int side, uint32_t trip) {
  const uint32_t turn = 2 * (trip - 1) + side;
  SpinUntil(count_, turn);
  count_.store(turn + 1, std::memory_order_release);
}

void Baton::PassSleeping(int side, uint32_t trip) {
  const uint32_t turn = 2 * (trip - 1) + side;
  SleepWhile(count_, turn - 1);
  Require(count_.exchange(turn + 1) == turn, "a side went out of turn");
  Wake(count_);
}

void BareRing::Submit(uint64_t block, bool answer) {
  const uint64_t sequence = ++submitted_;
  const bool boundary = sequence % kSlotsPerAnswer == 0;
  // That answer frees the slots up to the next boundary.
  if (boundary && sequence >= kSlots) AwaitAnswer(sequence - kSlots + kSlotsPerAnswer);
  Slot& slot = slots_[sequence % kSlots];
  slot.offset = block * kSmallBytes;
  slot.size = kSmallBytes;
  slot.answer = answer || boundary;
  slot.sequence.store(sequence, std::memory_order_release);
}

void BareRing::AwaitAnswer(uint64_t sequence) const {
  SpinUntil(slots_[sequence % kSlots].answered, sequence);
}

void BareRing::RunNext() {
  const uint64_t sequence = ++consumed_;
  Slot& slot = slots_[sequence % kSlots];
  SpinUntil(slot.sequence, sequence);
  std::memcpy(&dst[slot.offset], &src[slot.offset], slot.size);
  if (slot.answer) slot.answered.store(sequence, std::memory_order_release);
}

void FutexServer::Run() {
  while (true) {
    if (ServeAll()) continue;
    asleep_ = 1;
    if (ServeAll()) asleep_ = 0;
    SleepWhile(asleep_, 1);
  }
}

bool FutexServer::ServeAll() {
  bool served = false;
  for (Seat& seat : seats) {
    if (seat.state == kServed) continue;
    seat.dst = seat.src;
    if (seat.state.exchange(kServed) == kAskedAndAsleep) Wake(seat.state);
    served = true;
  }
  return served;
}

void FutexServer::Call(Seat& seat) {
  seat.state = kAsked;
  if (asleep_ == 1 && asleep_.exchange(0) == 1) Wake(asleep_);
  if (uint32_t asked = kAsked; seat.state.compare_exchange_strong(asked, kAskedAndAsleep)) {
    SleepWhile(seat.state, kAskedAndAsleep);
  }
}

}  // namespace acceld::bench
