// The control socket, shared by all of a client's threads with no thread of its own: one of those
// that wait for a reply reads for all of them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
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
  // `on_end` is called before any call says that the channel has ended.
  Channel(posix::Fd socket, std::function<void()> on_end)
      : socket_(std::move(socket)), on_end_(std::move(on_end)) {}
  ~Channel();

  // Sends a request and blocks for its reply. Passing the deadline breaks the channel.
  Result<posix::Frame> Call(std::string_view request, Deadline deadline,
                            std::span<const int> fds = {});

  // Sends a request whose reply is thrown away. It waits as Call does only when the daemon is far
  // behind, since such requests count against the client's limit too.
  void Post(std::string_view request);

 private:
  void Send(uint64_t call, std::string_view request, std::span<const int> fds);
  Result<posix::Frame> Read(Deadline deadline);
  // Needs mutex_.
  void Keep(Result<posix::Frame> frame);

  posix::Fd socket_;
  std::function<void()> on_end_;
  std::mutex send_mutex_;
  std::atomic<uint64_t> last_call_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool reading_ = false;
  std::map<uint64_t, posix::Frame> replies_;
  uint32_t posted_ = 0;  // Whose replies are yet to be read.
  Status broken_;
  posix::FrameReader reader_{limits::kReplyBytes};  // For the thread that is reading.
};

}  // namespace acceld::client
