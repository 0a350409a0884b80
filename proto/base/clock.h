// The one clock, and deadlines on it.
#pragma once

#include <chrono>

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

}  // namespace acceld
