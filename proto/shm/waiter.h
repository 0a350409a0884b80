// Sleeping on a doorbell and on the broker at once, since a futex sleeper never sees a death.
//
// The broker rings no doorbell. It wakes a process by sending a byte on that process's notice
// socket, which also hangs up when the broker dies.
#pragma once

#include "proto/base/clock.h"
#include "proto/posix/fd.h"
#include "proto/shm/doorbell.h"

namespace acceld::shm {

// Reads what is on a notice socket, without blocking.
void DrainNotices(int notices);

// For one sleeper at a time. Wake-ups from its creation on are never lost; some are spurious.
class Waiter {
 public:
  // Both descriptors must outlive the waiter.
  static Result<Waiter> Create(const Doorbell& doorbell, int notices);

  // Returns false, once, when the notice socket has hung up. A deadline that has passed only looks.
  [[nodiscard]] bool Sleep(Deadline deadline);

  // Readable when Sleep would return at once.
  int fd() const { return epoll_.get(); }

  // Makes fd() readable for good.
  void StayReadable();

 private:
  Waiter(posix::Fd epoll, int notices) : epoll_(std::move(epoll)), notices_(notices) {}

  posix::Fd epoll_;
  int notices_;
};

}  // namespace acceld::shm
