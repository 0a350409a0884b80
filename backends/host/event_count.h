// Sleep until a condition holds. Unlike with a condition variable, the thread that makes it true
// takes no lock and so cannot be held up by a sleeper.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdint>

namespace acceld::backend::host {

class EventCount {
 public:
  template <typename Condition>
  void Await(const Condition& condition) {
    // Either Notify sees this sleeper, or the sleeper sees Notify's epoch and all that came before.
    sleepers_.fetch_add(1);
    for (uint32_t seen = epoch_.load(); !condition(); seen = epoch_.load()) {
      syscall(SYS_futex, &epoch_, FUTEX_WAIT_PRIVATE, seen, nullptr);
    }
    sleepers_.fetch_sub(1);
  }

  // Call it after changing the condition. It makes no system call while nobody sleeps.
  void Notify() {
    epoch_.fetch_add(1);
    if (sleepers_.load() > 0) syscall(SYS_futex, &epoch_, FUTEX_WAKE_PRIVATE, INT_MAX);
  }

 private:
  std::atomic<uint32_t> epoch_ = 0;
  std::atomic<uint32_t> sleepers_ = 0;
};

}  // namespace acceld::backend::host
