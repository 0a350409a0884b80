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
class Spinner {
 public:
  explicit Spinner(bool enabled) : enabled_(enabled) {}

  // Returns whether `ready()` came true. If not, the caller should sleep.
  template <typename Ready>
  bool Spin(const Ready& ready) {
    if (!enabled_) return false;
    const int spins = spins_.load(std::memory_order_relaxed);
    for (int i = 0; i < spins; ++i) {
      if (ready()) {
        if (spins < kMostSpins) spins_.store(kMostSpins, std::memory_order_relaxed);
        return true;
      }
      Relax();
    }
    return Yield(ready, spins);
  }

 private:
  static constexpr int kMostSpins = 64;
  static constexpr Duration kYieldFor = std::chrono::microseconds(50);
  // A yield that returns sooner than this found nobody else who wanted the core.
  static constexpr Duration kLoneYield = std::chrono::nanoseconds(900);
  // One that returns later than this gave a whole time slice to a thread that does not wait.
  static constexpr Duration kSlowYield = std::chrono::microseconds(500);
  static constexpr int kAbstainTimes = 100;

  template <typename Ready>
  [[gnu::noinline]] bool Yield(const Ready& ready, int spins) {
    const Deadline start = Clock::now();
    if (start < yield_again_.load(std::memory_order_relaxed)) {
      spins_.store(std::max(spins / 2, 4), std::memory_order_relaxed);
      return false;
    }
    for (Deadline before = start; before - start < kYieldFor;) {
      sched_yield();
      const Deadline after = Clock::now();
      const Duration away = after - before;
      spins_.store(away < kLoneYield ? kMostSpins : 0, std::memory_order_relaxed);
      if (away > kSlowYield) {
        yield_again_.store(
            after + std::min<Duration>(away * kAbstainTimes, std::chrono::seconds(1)),
            std::memory_order_relaxed);
      }
      if (ready()) return true;
      before = after;
    }
    return false;
  }

  const bool enabled_;
  std::atomic<int> spins_ = kMostSpins;
  std::atomic<Deadline> yield_again_ = Deadline();
};

}  // namespace acceld::shm
