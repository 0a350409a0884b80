// The right to be the ring thread, which one of two threads has.
//
// Running a small host kernel on the ring thread saves two hand-offs, each far longer than the
// kernel. But a kernel may never return. So the other thread looks now and then, and takes over as
// the ring thread if it finds the same errand under way twice.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

namespace acceld::worker {

class Baton {
 public:
  // `serve` is the ring thread's work. It returns when RunErrand has returned false.
  explicit Baton(std::function<void()> serve) : serve_(std::move(serve)) {}

  [[noreturn]] void Run();

  // False while the other thread is still on an errand.
  bool has_standby() const { return away_.load(std::memory_order_relaxed) == 0; }

  // Needs has_standby(). Returns false if the other thread has taken over, and then the caller may
  // touch nothing that belongs to the ring thread.
  [[nodiscard]] bool RunErrand(absl::FunctionRef<void()> errand);

 private:
  // Returns with the baton.
  void StandBy();

  std::function<void()> serve_;
  bool started_ = false;
  // Odd during an errand. Whoever makes it even has the baton.
  std::atomic<uint64_t> state_ = 0;
  std::atomic<int> away_ = 0;  // Threads that have lost the baton, and are still on their errand.

  // The standby sleeps for good once errands have ceased.
  std::atomic<bool> asleep_ = false;
  std::mutex mutex_;
  std::condition_variable errand_began_;
};

}  // namespace acceld::worker
