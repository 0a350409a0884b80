// Ownership of a descriptor, and errno as a Status.
#pragma once

#include <cerrno>
#include <string_view>
#include <utility>

#include "proto/base/result.h"

namespace acceld::posix {

// "`what`: No such file or directory", under the nearest canonical code.
Status ErrnoStatus(std::string_view what, int error = errno);

// Closes its descriptor when destroyed.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  // Takes what a system call returned: a new descriptor, or -1 with errno set.
  static Result<Fd> From(int returned, std::string_view what);

  // A close-on-exec copy of `fd`.
  static Result<Fd> Duplicate(int fd);

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

}  // namespace acceld::posix
