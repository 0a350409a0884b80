// What a client has written into a memfd for its worker: a module's image or a graph's description.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include "backends/backend.h"
#include "proto/posix/memory.h"

namespace acceld::worker {

class Parcel {
 public:
  // `file` is of the broker's making, so its size is more than 0 and cannot change. May block.
  static Result<Parcel> Open(posix::Fd file) {
    const int seals = fcntl(file.get(), F_GET_SEALS);
    if (seals < 0 || (seals & F_SEAL_WRITE) == 0) {
      return Fail(Code::kFailedPrecondition, "the client has not sealed it against writing");
    }
    const auto size = static_cast<uint64_t>(lseek(file.get(), 0, SEEK_END));
    posix::Mapping bytes = TRY(posix::Mapping::OfSealed(file.get(), size));
    return Parcel(std::move(file), std::move(bytes));
  }

  backend::Image image() const { return {{bytes_.data(), bytes_.size()}, file_.get()}; }

 private:
  Parcel(posix::Fd file, posix::Mapping bytes) : file_(std::move(file)), bytes_(std::move(bytes)) {}

  posix::Fd file_;
  posix::Mapping bytes_;
};

}  // namespace acceld::worker
