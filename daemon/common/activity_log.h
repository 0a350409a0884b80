// What a worker's devices have done lately, in memory that it shares with the broker. So tracing
// costs no message, and the last events of a worker that dies are still there.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "proto/base/ids.h"
#include "proto/base/limits.h"

namespace acceld {

// One piece of work on one stream.
struct Activity {
  int64_t start_ns;  // On the monotonic clock.
  int64_t end_ns;
  uint64_t bytes;
  uint64_t track;  // Tells the stream from the worker's others on the device.
  DeviceIndex device;
  uint32_t pid;  // Of the client.
  Handle queue;
  std::array<char, 84> name;  // Ends at a NUL, if it is shorter.
};

// The worker writes, and overwrites the oldest. Each reader keeps its own position.
class ActivityLog {
 public:
  // The broker sets this.
  std::atomic<bool> enabled;

  void Write(const Activity& activity) {
    const uint64_t number = written_.load(std::memory_order_relaxed);
    begun_.store(number + 1);  // Pairs with the second load in Read.
    entries_[number % entries_.size()] = activity;
    written_.store(number + 1, std::memory_order_release);
  }

  uint64_t written() const { return written_.load(std::memory_order_acquire); }

  // Of those below written(). None if it has been overwritten.
  std::optional<Activity> Read(uint64_t number) const {
    const Activity activity = entries_[number % entries_.size()];
    if (begun_.fetch_add(0) - number > entries_.size()) return std::nullopt;
    return activity;
  }

 private:
  mutable std::atomic<uint64_t> begun_;
  std::atomic<uint64_t> written_;
  std::array<Activity, limits::kTraceEvents> entries_;
};

}  // namespace acceld
