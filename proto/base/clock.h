// The one clock, and deadlines on it.
#pragma once

#include <algorithm>
#include <chrono>
#include <climits>

namespace acceld {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;
using Deadline = Clock::time_point;

inline constexpr Deadline kNever = Deadline::max();

// A negative timeout, or one too long to add, never ends.
inline Deadline DeadlineAfter(Duration timeout) {
  if (timeout < Duration::zero()) return kNever;
  const Deadline now = Clock::now();
  return timeout < kNever - now ? now + timeout : kNever;
}

// The timeout for poll and epoll_wait, rounded up.
inline int MillisecondsUntil(Deadline deadline) {
  if (deadline == kNever) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  return static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT_MAX));
}

}  // namespace acceld
