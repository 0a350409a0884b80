#include "proto/posix/socket.h"

#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>

namespace acceld::posix {
namespace {

Result<sockaddr_un> AddressOf(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (path.size() >= sizeof address.sun_path) {
    return Fail(Code::kInvalidArgument, "the socket path ", Quote(path), " is longer than the ",
                sizeof address.sun_path - 1, " bytes that Linux allows: use a shorter directory");
  }
  path.copy(address.sun_path, path.size());
  return address;
}

Result<Fd> NewSocket(int flags) {
  return Fd::From(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0), "cannot create a socket");
}

void SetSendTimeout(int socket, std::chrono::microseconds timeout) {
  const timeval limit{timeout.count() / 1'000'000, timeout.count() % 1'000'000};
  setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

}  // namespace

Result<Fd> Listen(const std::string& path, mode_t mode) {
  const sockaddr_un address = TRY(AddressOf(path));
  Fd fd = TRY(NewSocket(SOCK_NONBLOCK));
  // Nobody can connect before listen(), so the mode is in force from the first connection.
  if (bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      chmod(path.c_str(), mode) != 0 || listen(fd.get(), SOMAXCONN) != 0) {
    const int error = errno;
    return ErrnoStatus(Cat("cannot listen on ", Quote(path)), error);
  }
  return fd;
}

Result<Fd> Connect(const std::string& path, Duration timeout) {
  using std::chrono::microseconds;
  const sockaddr_un address = TRY(AddressOf(path));
  Fd fd = TRY(NewSocket(0));
  // To the kernel a timeout of zero is none.
  if (timeout >= Duration::zero()) {
    SetSendTimeout(fd.get(), std::max(std::chrono::floor<microseconds>(timeout), microseconds(1)));
  }
  if (TEMP_FAILURE_RETRY(
          connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address)) != 0) {
    const int error = errno;
    return ErrnoStatus(Cat("cannot connect to ", Quote(path)), error);
  }
  SetSendTimeout(fd.get(), microseconds::zero());
  return fd;
}

Result<std::pair<Fd, Fd>> SocketPair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return ErrnoStatus("cannot create a socket pair");
  }
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

Result<ucred> PeerOf(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return ErrnoStatus("cannot identify a socket's peer");
  }
  return peer;
}

}  // namespace acceld::posix
