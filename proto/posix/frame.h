// Messages with descriptors over a Unix stream socket.
//
//   | body bytes: u32 | descriptors: u32 | call: u64 | body ... |
//
// The descriptors travel with the frame's first byte. A reply repeats its request's call number,
// which stands outside the body so that a body that cannot be parsed can still be answered.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proto/posix/fd.h"

namespace acceld::posix {

inline constexpr size_t kMaxFrameFds = 3;

struct Frame {
  uint64_t call = 0;
  std::string body;
  std::vector<Fd> fds;
  // The sender attached descriptors that this process had no room for.
  bool lost_fds = false;
};

// The bytes of a frame.
std::string EncodeFrame(uint64_t call, std::string_view body, size_t fd_count);

// Sends what the socket takes without blocking, and returns how many bytes that was. The
// descriptors have gone if it was more than 0.
Result<size_t> SendSome(int socket, std::string_view bytes, std::span<const int> fds);

// Sends a whole frame, blocking as needed.
Status SendFrame(int socket, uint64_t call, std::string_view body, std::span<const int> fds = {});

// Cuts a socket's bytes into frames.
class FrameReader {
 public:
  explicit FrameReader(uint32_t max_body_bytes) : max_body_bytes_(max_body_bytes) {}

  // Reads once, and returns whether anything came. Fails with kUnavailable when the peer has gone.
  Result<bool> Fill(int socket, bool block);

  // The next whole frame, if Fill has brought one. After a failure the stream is useless.
  Result<std::optional<Frame>> Next();

  // Blocks for the next frame.
  Result<Frame> Receive(int socket);

  // Descriptors that have arrived and belong to no frame yet.
  std::vector<Fd>& loose_fds() { return fds_; }

 private:
  uint32_t max_body_bytes_;
  std::string bytes_;
  size_t consumed_ = 0;
  std::vector<Fd> fds_;
};

}  // namespace acceld::posix
