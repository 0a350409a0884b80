// Waits that end when their caller gives up.
#pragma once

#include <mutex>
#include <stop_token>

#include "proto/base/clock.h"
#include "proto/base/result.h"

namespace acceld::gateway {

// How long a wait that nothing can interrupt lasts, before it is asked whether to go on.
inline constexpr Duration kTurn = std::chrono::milliseconds(200);

// How long a caller will wait: until it is told to stop, and no later than the deadline.
struct Patience {
  std::stop_token stop;
  Deadline deadline = kNever;

  // kCancelled or kDeadlineExceeded once it has run out.
  Status Check() const;
};

// Blocks until poll() reports `events`, or a hang-up, on `fd`. Fails when patience runs out, which
// is all that it waits for if `fd` is -1.
Status AwaitReady(int fd, int16_t events, const Patience& patience);

using Lock = std::unique_lock<std::timed_mutex>;

Result<Lock> Acquire(std::timed_mutex& mutex, const Patience& patience);

}  // namespace acceld::gateway
