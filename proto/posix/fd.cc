#include "proto/posix/fd.h"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

namespace acceld::posix {
namespace {

Code CodeOf(int error) {
  switch (error) {
    case ENOENT:
      return Code::kNotFound;
    case EEXIST:
    case EADDRINUSE:
      return Code::kAlreadyExists;
    case EACCES:
    case EPERM:
    case EROFS:
      return Code::kPermissionDenied;
    case ENOMEM:
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE:
    case ENOBUFS:
    case ETOOMANYREFS:
      return Code::kResourceExhausted;
    case EINVAL:
    case EBADF:
    case EISDIR:
    case ENOTDIR:
    case ENAMETOOLONG:
      return Code::kInvalidArgument;
    case EAGAIN:
    case EPIPE:
    case ECONNREFUSED:
    case ECONNRESET:
      return Code::kUnavailable;
    default:
      return Code::kInternal;
  }
}

}  // namespace

Status ErrnoStatus(std::string_view what, int error) {
  return Fail(CodeOf(error), what, ": ", std::generic_category().message(error));
}

Fd::~Fd() {
  if (valid()) close(fd_);
}

Result<Fd> Fd::From(int returned, std::string_view what) {
  if (returned < 0) return ErrnoStatus(what);
  return Fd(returned);
}

Result<Fd> Fd::Duplicate(int fd) {
  return From(fcntl(fd, F_DUPFD_CLOEXEC, 0), "cannot duplicate a descriptor");
}

}  // namespace acceld::posix
