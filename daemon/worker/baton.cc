#include "daemon/worker/baton.h"

#include <chrono>
#include <thread>
#include <utility>

namespace acceld::worker {
namespace {

constexpr std::chrono::microseconds kLookEvery{500};

}  // namespace

void Baton::Run() {
  while (true) {
    serve_();
    --away_;
    StandBy();
  }
}

bool Baton::RunErrand(absl::FunctionRef<void()> errand) {
  if (!std::exchange(started_, true)) {
    std::thread([this] {
      StandBy();
      Run();
    }).detach();
  }
  // Releases the ring thread's state to the exchange in StandBy.
  uint64_t away = ++state_;
  if (asleep_ && asleep_.exchange(false)) {
    const std::lock_guard lock(mutex_);
    errand_began_.notify_one();
  }
  errand();
  return state_.compare_exchange_strong(away, away + 1);
}

void Baton::StandBy() {
  while (true) {
    uint64_t seen = state_;
    std::this_thread::sleep_for(kLookEvery);
    if (seen % 2 == 1) {
      if (state_.compare_exchange_strong(seen, seen + 1)) break;
    } else {
      std::unique_lock lock(mutex_);
      errand_began_.wait(lock, [&] {
        asleep_ = true;
        return state_ != seen;
      });
      asleep_ = false;
    }
  }
  ++away_;
}

}  // namespace acceld::worker
