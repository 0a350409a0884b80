#include "proto/shm/waiter.h"

#include <sys/epoll.h>
#include <sys/socket.h>

namespace acceld::shm {
namespace {

int Control(int epoll, int operation, int fd, uint32_t events) {
  epoll_event event{events, {.fd = fd}};
  return epoll_ctl(epoll, operation, fd, &event);
}

}  // namespace

void DrainNotices(int notices) {
  char bytes[1024];
  while (recv(notices, bytes, sizeof bytes, MSG_DONTWAIT) == sizeof bytes) {
  }
}

Result<Waiter> Waiter::Create(const Doorbell& doorbell, int notices) {
  posix::Fd epoll = TRY(posix::Fd::From(epoll_create1(EPOLL_CLOEXEC), "cannot prepare to wait"));
  // epoll drops an edge if the socket is no longer ready when the sleeper runs, and another sleeper
  // may have drained it by then. It is always writable, so asking for that too keeps every edge.
  if (Control(epoll.get(), EPOLL_CTL_ADD, doorbell.fd(), EPOLLIN | EPOLLET) != 0 ||
      Control(epoll.get(), EPOLL_CTL_ADD, notices, EPOLLIN | EPOLLOUT | EPOLLET) != 0) {
    return posix::ErrnoStatus("cannot prepare to wait");
  }
  return Waiter(std::move(epoll), notices);
}

bool Waiter::Sleep(Deadline deadline) {
  epoll_event events[2];
  const int count = epoll_wait(epoll_.get(), events, 2, MillisecondsUntil(deadline));
  for (int i = 0; i < count; ++i) {
    if (events[i].data.fd != notices_) continue;
    if ((events[i].events & EPOLLHUP) != 0) return false;
    if ((events[i].events & EPOLLIN) != 0) DrainNotices(notices_);
  }
  return true;
}

void Waiter::StayReadable() { Control(epoll_.get(), EPOLL_CTL_MOD, notices_, EPOLLOUT); }

}  // namespace acceld::shm
