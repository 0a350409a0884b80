#include "daemon/worker/scheduler.h"

#include <utility>

namespace acceld::worker {
namespace {

// How long a doorbell or the broker may go unheard while other queues are being served.
constexpr Duration kPollEvery = std::chrono::microseconds(10);
// A queue that has been idle for this long is no longer polled.
constexpr Duration kSweepEvery = std::chrono::microseconds(500);
// Reading the clock costs as much as a small command, so it waits for this much work.
constexpr uint64_t kCostBetweenClocks = 16384;
constexpr uint64_t kIdleRoundCost = 512;
// This many yields in a row to another thread are a conversation with a client on the same CPU.
constexpr uint32_t kCrowdedYields = 4;

}  // namespace

void Scheduler::Wake(Runnable& runnable) {
  runnable.worked_ = true;
  if (!std::exchange(runnable.awake_, true)) awake_.push_back(runnable.shared_from_this());
}

void Scheduler::Stall(Runnable& runnable) {
  if (!std::exchange(runnable.stalled_, true)) stalled_.push_back(runnable.weak_from_this());
}

void Scheduler::WakeStalled() {
  for (const std::weak_ptr<Runnable>& weak : std::exchange(stalled_, {})) {
    if (const std::shared_ptr<Runnable> runnable = weak.lock()) {
      runnable->stalled_ = false;
      Wake(*runnable);
    }
  }
}

bool Scheduler::Lend(Runnable& runnable, backend::Stream& stream) {
  if (!baton_.has_standby()) return false;
  // A turn may poll a stream many times.
  if (loans_.empty() || loans_.back().stream != &stream) {
    loans_.push_back({runnable.shared_from_this(), &stream});
  }
  return true;
}

bool Scheduler::HonourLoans() {
  while (!loans_.empty()) {
    Loan loan = std::move(loans_.front());
    loans_.pop_front();
    if (baton_.has_standby() && !baton_.RunErrand([&] { loan.stream->Lend(); })) {
      loop_.Post([this, owner = std::move(loan.owner)] { Wake(*owner); });
      return false;
    }
    // However little the turns cost, that may have taken long.
    cost_since_clock_ += kCostBetweenClocks / 2;
  }
  return true;
}

void Scheduler::Serve() {
  while (loans_.empty() || HonourLoans()) {
    if (Round()) continue;
    if (!awake_.empty() && spinner_.Spin([this] { return Round(); })) {
      if (spinner_.crowded_yields() >= kCrowdedYields && placement_.MoveToIdleCpu())
        spinner_.StartOver();
      continue;
    }
    for (const std::shared_ptr<Runnable>& runnable : awake_) runnable->worked_ = false;
    PutIdleToSleep();
    if (!awake_.empty()) continue;
    loop_.RunOnce(true);
    next_poll_ = Clock::now() + kPollEvery;
  }
}

bool Scheduler::Round() {
  uint64_t cost = 0;
  // By index, as a turn may wake others.
  for (size_t i = 0; i < awake_.size(); ++i) {
    Runnable& runnable = *awake_[i];
    const uint64_t spent = runnable.TakeTurn();
    runnable.worked_ |= spent > 0;
    cost += spent;
  }
  cost_since_clock_ += cost + kIdleRoundCost;
  return (cost_since_clock_ >= kCostBetweenClocks && Attend()) || cost > 0;
}

// Looks beyond the awake queues, when that is due. Returns whether anything had happened.
bool Scheduler::Attend() {
  cost_since_clock_ = 0;
  const Deadline now = Clock::now();
  if (now >= next_sweep_) {
    next_sweep_ = now + kSweepEvery;
    PutIdleToSleep();
  }
  if (now < next_poll_) return false;
  next_poll_ = now + kPollEvery;
  return loop_.RunOnce(false);
}

void Scheduler::PutIdleToSleep() {
  for (size_t i = 0; i < awake_.size();) {
    Runnable& runnable = *awake_[i];
    if (!std::exchange(runnable.worked_, false)) {
      runnable.PrepareToSleep();
      // It may also be woken during that turn.
      if (runnable.TakeTurn() == 0 && !runnable.worked_) {
        runnable.awake_ = false;
        std::swap(awake_[i], awake_.back());
        const std::shared_ptr<Runnable> last = std::move(awake_.back());
        awake_.pop_back();
        continue;
      }
    }
    ++i;
  }
}

}  // namespace acceld::worker
