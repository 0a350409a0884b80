#include "daemon/common/link.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

namespace acceld {

bool HasUnreadOutput(int socket) {
  // The kernel counts whole buffers, of hundreds of bytes, and leaves 1 while it frees the last.
  int unread = 0;
  return ioctl(socket, SIOCOUTQ, &unread) == 0 && unread > 64;
}

Link::Link(EventLoop& loop, posix::Fd socket, Options options)
    : loop_(loop),
      socket_(std::move(socket)),
      options_(std::move(options)),
      reader_(options_.max_body_bytes) {}

Result<std::shared_ptr<Link>> Link::Open(EventLoop& loop, posix::Fd socket, Options options) {
  std::shared_ptr<Link> link(new Link(loop, std::move(socket), std::move(options)));
  link->watch_ =
      TRY(loop.Watch(link->socket_.get(), link->events_, [raw = link.get()](uint32_t events) {
        const std::shared_ptr<Link> self = raw->shared_from_this();
        Status status = self->Serve(events);
        if (status.ok() || !self->watch_) return;
        self->watch_ = {};
        self->outbox_.clear();
        self->options_.on_end(std::move(status));
      }));
  return link;
}

void Link::Send(uint64_t call, const google::protobuf::MessageLite& message, Attachments fds) {
  if (!watch_) return;
  outbox_.push_back(
      {posix::EncodeFrame(call, message.SerializeAsString(), fds.size()), 0, std::move(fds)});
  // After a failure the message is still there, and Serve meets the failure again.
  if (outbox_.size() == 1) Flush().Ignore();
}

std::vector<posix::Fd> Link::Close() {
  watch_ = {};
  outbox_.clear();
  std::vector<posix::Fd> remains = std::move(reader_.loose_fds());
  remains.insert(remains.begin(), std::move(socket_));
  return remains;
}

Status Link::Serve(uint32_t events) {
  if (!outbox_.empty()) {
    TRY(Flush());
    TRY(Deliver());
  }
  if (!watch_) return {};
  if (deaf()) {
    return (events & EPOLLHUP) != 0 ? Fail(Code::kUnavailable, "the peer hung up") : Status();
  }
  // One read a turn, so that a peer that floods gets no more than its share. Only while the watch
  // is edge-triggered must all be read.
  for (bool more = (events & ~EPOLLOUT) != 0; more && watch_;) {
    more = TRY(reader_.Fill(socket_.get(), false));
    if (!options_.trusted && reader_.loose_fds().size() > 1) {
      return Fail(Code::kInvalidArgument, "no request takes more than one descriptor");
    }
    TRY(Deliver());
    more &= options_.trusted && !outbox_.empty();
  }
  return {};
}

Status Link::Deliver() {
  while (watch_ && !deaf()) {
    std::optional<posix::Frame> frame = TRY(reader_.Next());
    if (!frame) break;
    options_.on_frame(*std::move(frame));
  }
  return {};
}

Status Link::Flush() {
  Status status;
  while (!outbox_.empty()) {
    Outgoing& next = outbox_.front();
    // Descriptors in flight count against the sender's uid, so peers that never read could stop us
    // from sending any. Each gets one message's worth at a time.
    if (!next.fds.empty() && fds_in_flight_ && HasUnreadOutput(socket_.get())) break;
    absl::InlinedVector<int, posix::kMaxFrameFds> fds;
    for (const SharedFd& fd : next.fds) fds.push_back(fd->get());
    const Result<size_t> sent = posix::SendSome(
        socket_.get(), std::string_view{next.bytes}.substr(next.sent), {fds.data(), fds.size()});
    status = sent.status();
    if (!sent.ok() || *sent == 0) break;
    fds_in_flight_ |= !fds.empty();
    next.sent += *sent;
    const Attachments gone = std::exchange(next.fds, {});
    if (next.sent == next.bytes.size()) outbox_.pop_front();
  }
  // A socket with unread output is still writable, so only an edge tells that the peer has read.
  const uint32_t input = deaf() ? 0U : EPOLLIN;
  const uint32_t wanted = outbox_.empty() ? input : input | EPOLLOUT | EPOLLET;
  if (wanted != events_) loop_.Rewatch(socket_.get(), events_ = wanted);
  return status;
}

}  // namespace acceld
