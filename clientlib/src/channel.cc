#include "clientlib/src/channel.h"

#include <poll.h>
#include <sys/socket.h>

namespace acceld::client {
namespace {

// The call number of everything that is posted.
constexpr uint64_t kPosted = UINT64_MAX;
constexpr uint32_t kMostPosted = limits::kCallsPerClient / 2;

}  // namespace

// A forked child's copy of the socket would keep it open.
Channel::~Channel() { shutdown(socket_.get(), SHUT_RDWR); }

Result<posix::Frame> Channel::Call(std::string_view request, Deadline deadline,
                                   std::span<const int> fds) {
  if (request.size() > limits::kRequestBytes) {
    return Fail(Code::kInvalidArgument, "a request may have at most ",
                FormatSize(limits::kRequestBytes));
  }
  const uint64_t call = ++last_call_;
  Send(call, request, fds);

  std::unique_lock lock(mutex_);
  while (true) {
    if (auto mine = replies_.extract(call)) return std::move(mine.mapped());
    // Call 0 is the daemon's last word, for every caller.
    if (const auto last = replies_.find(0); last != replies_.end()) {
      on_end_();
      return posix::Frame{.body = last->second.body};
    }
    if (!broken_.ok()) {
      on_end_();
      return broken_;
    }
    if (reading_) {
      changed_.wait(lock);
      continue;
    }
    reading_ = true;
    lock.unlock();
    Result<posix::Frame> frame = Read(deadline);
    lock.lock();
    reading_ = false;
    changed_.notify_all();
    if (frame.ok() && frame->call == call) return frame;
    Keep(std::move(frame));
  }
}

void Channel::Post(std::string_view request) {
  std::unique_lock lock(mutex_);
  // Perhaps nobody else will read the replies to earlier ones.
  while (posted_ > 0 && !reading_ && broken_.ok()) {
    Result<posix::Frame> frame = Read(Clock::now());
    if (frame.status().code() == Code::kDeadlineExceeded) break;
    Keep(std::move(frame));
  }
  if (posted_ == kMostPosted) {
    lock.unlock();
    return Call(request, kNever).status().Ignore();
  }
  ++posted_;
  lock.unlock();
  Send(kPosted, request, {});
}

void Channel::Send(uint64_t call, std::string_view request, std::span<const int> fds) {
  const std::lock_guard sending(send_mutex_);
  // Reading goes on after a failure, since the daemon may have said why it hung up.
  if (!posix::SendFrame(socket_.get(), call, request, fds).ok()) shutdown(socket_.get(), SHUT_RDWR);
}

void Channel::Keep(Result<posix::Frame> frame) {
  if (!frame.ok()) {
    broken_ = frame.status();
  } else if (frame->call == kPosted) {
    --posted_;
  } else {
    replies_[frame->call] = std::move(*frame);
  }
}

Result<posix::Frame> Channel::Read(Deadline deadline) {
  while (true) {
    Result<std::optional<posix::Frame>> frame = reader_.Next();
    if (!frame.ok()) return Fail(Code::kUnavailable, "what answered on the socket is not acceld");
    if (*frame) return std::move(**frame);
    // Sleeping in recv would also wake when the daemon reads the request.
    pollfd readable{socket_.get(), POLLIN, 0};
    if (poll(&readable, 1, MillisecondsUntil(deadline)) == 0 && Clock::now() >= deadline) {
      return Fail(Code::kDeadlineExceeded, "the daemon did not answer in time");
    }
    if (!reader_.Fill(socket_.get(), false).ok()) return DaemonGone();
  }
}

}  // namespace acceld::client
