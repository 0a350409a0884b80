#include "daemon/common/event_loop.h"

#include <sys/eventfd.h>

#include <array>

namespace acceld {
namespace {

epoll_event EventFor(int fd, uint32_t serial, uint32_t events) {
  return {events, {.u64 = uint64_t{serial} << 32 | static_cast<uint32_t>(fd)}};
}

}  // namespace

Result<std::unique_ptr<EventLoop>> EventLoop::Create() {
  constexpr std::string_view kWhat = "cannot create an event loop";
  std::unique_ptr<EventLoop> loop(new EventLoop);
  loop->epoll_ = TRY(posix::Fd::From(epoll_create1(EPOLL_CLOEXEC), kWhat));
  loop->posted_signal_ = TRY(posix::Fd::From(eventfd(0, EFD_CLOEXEC), kWhat));
  loop->posted_watch_ = TRY(loop->Watch(loop->posted_signal_.get(), EPOLLIN | EPOLLET,
                                        [self = loop.get()](uint32_t) { self->RunPosted(); }));
  return loop;
}

Result<Undo> EventLoop::Watch(int fd, uint32_t events, Handler handler) {
  epoll_event event = EventFor(fd, ++serial_, events);
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
    return posix::ErrnoStatus("cannot watch a descriptor");
  }
  watchers_[fd] = {serial_, std::make_shared<Handler>(std::move(handler))};
  return Undo([this, fd] {
    epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
    // Out of the table first: destroying a handler may end other watches.
    const auto removed = watchers_.extract(fd);
  });
}

void EventLoop::Rewatch(int fd, uint32_t events) {
  epoll_event event = EventFor(fd, watchers_.at(fd).serial, events);
  epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, fd, &event);
}

Undo EventLoop::After(Duration delay, Task task) {
  const std::pair key(DeadlineAfter(delay), ++serial_);
  timers_.emplace(key, std::move(task));
  return Undo([this, key] { const auto removed = timers_.extract(key); });
}

void EventLoop::Post(Task task) {
  std::unique_lock lock(posted_mutex_);
  posted_.push_back(std::move(task));
  const bool first = posted_.size() == 1;
  lock.unlock();
  if (first) eventfd_write(posted_signal_.get(), 1);
}

bool EventLoop::RunOnce(bool block) {
  const Deadline next = timers_.empty() ? kNever : timers_.begin()->first.first;
  std::array<epoll_event, 64> events;
  const int count =
      epoll_wait(epoll_.get(), events.data(), events.size(), block ? MillisecondsUntil(next) : 0);
  for (int i = 0; i < count; ++i) {
    const uint64_t key = events[i].data.u64;
    const auto found = watchers_.find(static_cast<int>(key & UINT32_MAX));
    if (found == watchers_.end() || found->second.serial != key >> 32) continue;
    const std::shared_ptr<Handler> handler = found->second.handler;
    (*handler)(events[i].events);
  }
  return RunTimers() || count > 0;
}

void EventLoop::RunPosted() {
  std::unique_lock lock(posted_mutex_);
  std::vector<Task> tasks = std::exchange(posted_, {});
  lock.unlock();
  for (Task& task : tasks) std::exchange(task, nullptr)();
}

bool EventLoop::RunTimers() {
  if (timers_.empty()) return false;
  // Read once, so that a timer which sets itself again waits for the descriptors' turn.
  const Deadline now = Clock::now();
  bool ran = false;
  for (; !timers_.empty() && timers_.begin()->first.first < now; ran = true) {
    timers_.extract(timers_.begin()).mapped()();
  }
  return ran;
}

}  // namespace acceld
