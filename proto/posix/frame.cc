#include "proto/posix/frame.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <iterator>

namespace acceld::posix {
namespace {

struct Header {
  uint32_t body_bytes;
  uint32_t fd_count;
  uint64_t call;
};
static_assert(sizeof(Header) == 16);

// The kernel's SCM_MAX_FD. With room for all, the kernel closes none in the receiving thread.
constexpr size_t kMostFdsInAMessage = 253;

Result<size_t> Send(int socket, std::string_view bytes, std::span<const int> fds, int flags) {
  iovec part{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr message{};
  message.msg_iov = &part;
  message.msg_iovlen = 1;
  alignas(cmsghdr) char control[CMSG_SPACE(kMaxFrameFds * sizeof(int))] = {};
  if (fds.size() > kMaxFrameFds) return Fail(Code::kInternal, "too many descriptors for a frame");
  if (!fds.empty()) {
    message.msg_control = control;
    message.msg_controllen = CMSG_SPACE(fds.size_bytes());
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(fds.size_bytes());
    std::memcpy(CMSG_DATA(rights), fds.data(), fds.size_bytes());
  }
  const ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, flags | MSG_NOSIGNAL));
  if (sent >= 0) return static_cast<size_t>(sent);
  if (errno == EAGAIN && (flags & MSG_DONTWAIT) != 0) return size_t{0};
  return ErrnoStatus("cannot send");
}

}  // namespace

std::string EncodeFrame(uint64_t call, std::string_view body, size_t fd_count) {
  const Header header{static_cast<uint32_t>(body.size()), static_cast<uint32_t>(fd_count), call};
  std::string bytes;
  bytes.reserve(sizeof header + body.size());
  bytes.append(reinterpret_cast<const char*>(&header), sizeof header).append(body);
  return bytes;
}

Result<size_t> SendSome(int socket, std::string_view bytes, std::span<const int> fds) {
  return Send(socket, bytes, fds, MSG_DONTWAIT);
}

Status SendFrame(int socket, uint64_t call, std::string_view body, std::span<const int> fds) {
  const std::string bytes = EncodeFrame(call, body, fds.size());
  for (std::string_view rest = bytes; !rest.empty(); fds = {}) {
    rest.remove_prefix(TRY(Send(socket, rest, fds, 0)));
  }
  return {};
}

Result<bool> FrameReader::Fill(int socket, bool block) {
  char arrived[16384];
  iovec part{arrived, sizeof arrived};
  alignas(cmsghdr) char control[CMSG_SPACE(kMostFdsInAMessage * sizeof(int))];
  msghdr message{};
  message.msg_iov = &part;
  message.msg_iovlen = 1;
  message.msg_control = control;
  message.msg_controllen = sizeof control;
  const ssize_t size =
      TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC | (block ? 0 : MSG_DONTWAIT)));
  if (size < 0 && errno == EAGAIN) return false;
  if (size < 0) return ErrnoStatus("cannot receive");
  if (size == 0) return Fail(Code::kUnavailable, "the connection was closed");

  for (cmsghdr* item = CMSG_FIRSTHDR(&message); item; item = CMSG_NXTHDR(&message, item)) {
    if (item->cmsg_level != SOL_SOCKET || item->cmsg_type != SCM_RIGHTS) continue;
    for (size_t at = 0; CMSG_LEN(at) < item->cmsg_len; at += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(item) + at, sizeof fd);
      fds_.emplace_back(fd);
    }
  }
  bytes_.erase(0, std::exchange(consumed_, 0));
  bytes_.append(arrived, size);
  return true;
}

Result<std::optional<Frame>> FrameReader::Next() {
  const std::string_view rest = std::string_view{bytes_}.substr(consumed_);
  Header header{};
  if (rest.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, rest.data(), sizeof header);
  if (header.body_bytes > max_body_bytes_ || header.fd_count > kMaxFrameFds) {
    return Fail(Code::kInvalidArgument, "a message of ", header.body_bytes, " bytes and ",
                header.fd_count, " descriptors is over the limit of ", max_body_bytes_, " and ",
                kMaxFrameFds);
  }
  if (rest.size() < sizeof header + header.body_bytes) return std::nullopt;

  Frame frame;
  frame.call = header.call;
  frame.body = rest.substr(sizeof header, header.body_bytes);
  // A read ends at the bytes that carried descriptors, so those at hand are this frame's.
  if (header.fd_count > 0) frame.fds = std::exchange(fds_, {});
  frame.lost_fds = frame.fds.size() != header.fd_count;
  consumed_ += sizeof header + header.body_bytes;
  if (consumed_ == bytes_.size()) {
    consumed_ = 0;
    bytes_.clear();
    if (bytes_.capacity() > 4096) bytes_.shrink_to_fit();
  }
  return frame;
}

Result<Frame> FrameReader::Receive(int socket) {
  while (true) {
    if (std::optional<Frame> frame = TRY(Next())) return *std::move(frame);
    if (!TRY(Fill(socket, true))) return Fail(Code::kDeadlineExceeded, "no message came in time");
  }
}

}  // namespace acceld::posix
