// A socket of frames on an event loop. It never blocks.
#pragma once

#include <absl/container/inlined_vector.h>
#include <google/protobuf/message_lite.h>

#include <deque>
#include <memory>
#include <string>

#include "daemon/common/event_loop.h"
#include "proto/posix/frame.h"

namespace acceld {

// A descriptor that stays open, and keeps its owner alive, until it has been sent.
using SharedFd = std::shared_ptr<const posix::Fd>;
using Attachments = absl::InlinedVector<SharedFd, posix::kMaxFrameFds>;

inline SharedFd Share(posix::Fd fd) { return std::make_shared<const posix::Fd>(std::move(fd)); }

// Whether the peer has yet to read something sent on `socket`.
bool HasUnreadOutput(int socket);

class Link : public std::enable_shared_from_this<Link> {
 public:
  struct Options {
    uint32_t max_body_bytes;
    // An untrusted peer may send one descriptor at a time, and is not heard while it does not
    // listen.
    bool trusted;
    absl::AnyInvocable<void(posix::Frame)> on_frame;
    // Called once, from the loop, unless Close came first. The link is then silent.
    absl::AnyInvocable<void(Status)> on_end;
  };

  static Result<std::shared_ptr<Link>> Open(EventLoop& loop, posix::Fd socket, Options options);

  void Send(uint64_t call, const google::protobuf::MessageLite& message, Attachments fds = {});

  // Stops all callbacks, and hands back the socket followed by any descriptors that came unasked.
  std::vector<posix::Fd> Close();

 private:
  struct Outgoing {
    std::string bytes;
    size_t sent;
    Attachments fds;
  };

  Link(EventLoop& loop, posix::Fd socket, Options options);
  Status Serve(uint32_t events);
  Status Deliver();
  Status Flush();
  bool deaf() const { return !options_.trusted && !outbox_.empty(); }

  EventLoop& loop_;
  posix::Fd socket_;
  Options options_;
  posix::FrameReader reader_;
  std::deque<Outgoing> outbox_;
  bool fds_in_flight_ = false;
  uint32_t events_ = EPOLLIN;
  Undo watch_;
};

}  // namespace acceld
