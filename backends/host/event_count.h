// Sleep until a condition holds. Unlike with a condition variable, the thread that makes it true
// takes no lock and so cannot be held up by a sleeper.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdint>

#include "proto/base/clock.h"

namespace acceld::backend::host {

class EventCount {
 public:
  template <typename Condition>
  void Await(const Condition& condition, Deadline deadline = kNever) {
    const auto since_boot = std::chrono::duration_cast<Duration>(deadline.time_since_epoch());
    const timespec end = {since_boot.count() / std::nano::den, since_boot.count() % std::nano::den};
    // Either Notify sees this sleeper, or the sleeper sees Notify's epoch and all that came before.
    sleepers_.fetch_add(1);
    for (uint32_t seen = epoch_.load(); !condition(); seen = epoch_.load()) {
      if (syscall(SYS_futex, &epoch_, FUTEX_WAIT_BITSET_PRIVATE, seen,
                  deadline == kNever ? nullptr : &end, nullptr, FUTEX_BITSET_MATCH_ANY) != 0 &&
          errno == ETIMEDOUT) {
        break;
      }
    }
    sleepers_.fetch_sub(1);
  }

  // Call it after changing the condition. It makes no system call while nobody sleeps.
  void Notify() {
    epoch_.fetch_add(1);
    if (sleepers_.load() > 0) syscall(SYS_futex, &epoch_, FUTEX_WAKE_PRIVATE, INT_MAX);
  }

  // Changes with each Notify.
  uint32_t epoch() const { return epoch_.load(); }

 private:
  std::atomic<uint32_t> epoch_ = 0;
  std::atomic<uint32_t> sleepers_ = 0;
};

}  // namespace acceld::backend::host
