#include "daemon/gateway/patience.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <climits>

#include "proto/posix/fd.h"

namespace acceld::gateway {

Status Patience::Check() const {
  if (stop.stop_requested()) return Fail(Code::kCancelled, "the call was cancelled");
  if (Clock::now() >= deadline) return Fail(Code::kDeadlineExceeded, "the time ran out");
  return {};
}

Status AwaitReady(int fd, int16_t events, const Patience& patience) {
  const posix::Fd bell = TRY(posix::Fd::From(eventfd(0, EFD_CLOEXEC), "cannot wait"));
  const std::stop_callback ring(patience.stop, [&bell] { eventfd_write(bell.get(), 1); });
  pollfd watched[] = {{fd, events, 0}, {bell.get(), POLLIN, 0}};
  while (watched[0].revents == 0) {
    TRY(patience.Check());
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(patience.deadline - Clock::now());
    const auto timeout = static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT_MAX));
    if (poll(watched, 2, timeout) < 0 && errno != EINTR) return posix::ErrnoStatus("cannot wait");
  }
  return {};
}

Result<Lock> Acquire(std::timed_mutex& mutex, const Patience& patience) {
  while (true) {
    Lock lock(mutex, kTurn);
    TRY(patience.Check());
    if (lock) return lock;
  }
}

}  // namespace acceld::gateway
