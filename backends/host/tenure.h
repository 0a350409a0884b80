// A thread's hold on some state, which another thread may take from it while it is in a call that
// may never return. The holder pays two plain stores and a load for each call. The taker pays for
// both, with a barrier that the system runs on all of the process's CPUs.
#pragma once

#include <atomic>
#include <cstdint>

namespace acceld::backend::host {

class Tenure {
 public:
  // Whether the system has that barrier. If not, Revoke always fails. The first call may block.
  static bool Available();

  // For the holder. Returns false if the state became another thread's during the call.
  template <typename Call>
  bool Outlasts(const Call& call) {
    in_call_.store(true, std::memory_order_release);  // To Revoke.
    call();
    in_call_.store(false, std::memory_order_relaxed);
    // With Revoke's barrier: either it sees that the call is over, or this sees its claim.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (claim_.load(std::memory_order_relaxed) == Claim::kNone) [[likely]] {
      return true;
    }
    return claim_.exchange(Claim::kNone) != Claim::kWon;
  }

  // For one other thread at a time. If the holder is in a call, returns true: then the state, as it
  // was when that call began, is the caller's, and this object must not be held again.
  bool Revoke();

 private:
  enum class Claim : uint8_t { kNone, kMade, kWon };

  std::atomic<bool> in_call_ = false;
  std::atomic<Claim> claim_ = Claim::kNone;
};

}  // namespace acceld::backend::host
