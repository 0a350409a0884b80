// The control socket, shared by all of a client's threads with no thread of its own: one of those
// that wait for a reply reads for all of them.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>

#include "proto/base/clock.h"
#include "proto/base/limits.h"
#include "proto/posix/frame.h"

namespace acceld::client {

inline Status DaemonGone() {
  return Fail(Code::kUnavailable, "the daemon has stopped or died, or has dropped this client");
}

class Channel {
 public:
  explicit Channel(posix::Fd socket) : socket_(std::move(socket)) {}
  ~Channel();

  // Sends a request and blocks for its reply. Passing the deadline breaks the channel.
  Result<posix::Frame> Call(std::string_view request, Deadline deadline,
                            std::span<const int> fds = {});

 private:
  Result<posix::Frame> Read(Deadline deadline);

  posix::Fd socket_;
  std::mutex send_mutex_;
  uint64_t last_call_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool reading_ = false;
  std::map<uint64_t, posix::Frame> replies_;
  Status broken_;
  posix::FrameReader reader_{limits::kReplyBytes};  // For the thread that is reading.
};

}  // namespace acceld::client
