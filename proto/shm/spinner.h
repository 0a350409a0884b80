// The part of a wait that comes before sleeping.
#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include "proto/base/clock.h"

namespace acceld::shm {

inline void Relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

// Spins while the other side answers from another core, yields while that lets it run on this one,
// and gives up when either would only burn time. It learns which from the waits before. Safe across
// threads: what it has learnt is only a hint.
// Spins while the other side answers from another CPU, yields while that lets it run on this one,
// and gives up when either would only burn time. It learns which from the waits before. Safe across
// threads: what it has learnt is only a hint.
class Spinner {
 public:
  explicit Spinner(bool enabled) : enabled_(enabled) {}

  // Returns whether `ready()` came true. If not, the caller should sleep.
  template <typename Ready>
  bool Spin(const Ready& ready) {
    if (!enabled_) return false;
    for (int left = spins_; left > 0; --left) {
      if (ready()) {
        StartOver();
        return true;
      }
      Relax();
    }
    return Yield(ready);
  }

  // How many yields in a row have found another thread that wanted this CPU.
  uint32_t crowded_yields() const { return crowded_yields_; }

  // Takes the thread to have a CPU to itself.
  void StartOver() {
    if (spins_ == kMostSpins) return;
    spins_ = kMostSpins;
    crowded_yields_ = 0;
  }

 private:
  // A value that threads may read and write in any order.
  template <typename T>
  class Hint {
   public:
    explicit Hint(T value) : value_(value) {}
    operator T() const {  // NOLINT(google-explicit-constructor)
      return value_.load(std::memory_order_relaxed);
    }
    void operator=(T value) { value_.store(value, std::memory_order_relaxed); }

   private:
    std::atomic<T> value_;
  };

  static constexpr int kMostSpins = 64;
  static constexpr int kSpinsWithoutYield = 4;
  static constexpr Duration kYieldFor = std::chrono::microseconds(50);
  // A yield that returns sooner than this found nobody else who wanted the CPU.
  static constexpr Duration kLoneYield = std::chrono::nanoseconds(1500);
  // One that returns later than this gave a whole time slice to a thread that does not wait.
  static constexpr Duration kSlowYield = std::chrono::microseconds(500);
  // Slow yields are paid for from what the others have saved, each about the cost of a sleep. So a
  // passing disturbance changes nothing, and a busy neighbour ends the yielding for a while.
  static constexpr Duration kSavedByYield = std::chrono::microseconds(10);
  static constexpr Duration kMostSavings = std::chrono::milliseconds(20);
  static constexpr Duration kAbstainFor = std::chrono::milliseconds(400);

  template <typename Ready>
  [[gnu::noinline]] bool Yield(const Ready& ready) {
    const Deadline start = Clock::now();
    if (start < static_cast<Deadline>(abstain_until_)) {
      spins_ = std::max(spins_ / 2, kSpinsWithoutYield);
      return false;
    }
    for (Deadline before = start; before - start < kYieldFor;) {
      sched_yield();
      const Deadline after = Clock::now();
      Learn(after, after - before);
      if (ready()) {
        savings_ = std::min(static_cast<Duration>(savings_) + kSavedByYield, kMostSavings);
        return true;
      }
      before = after;
    }
    return false;
  }

  void Learn(Deadline now, Duration away) {
    if (away < kLoneYield) return StartOver();
    spins_ = 0;
    crowded_yields_ = crowded_yields_ + 1;
    if (away < kSlowYield) return;
    const Duration left = static_cast<Duration>(savings_) - away;
    savings_ = std::max(left, Duration::zero());
    if (left < Duration::zero()) abstain_until_ = now + kAbstainFor;
  }

  const bool enabled_;
  Hint<int> spins_{kMostSpins};
  Hint<uint32_t> crowded_yields_{0};
  Hint<Duration> savings_{kMostSavings / 2};
  Hint<Deadline> abstain_until_{Deadline()};
};

}  // namespace acceld::shm
