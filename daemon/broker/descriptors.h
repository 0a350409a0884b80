// Descriptors whose last close may block: a large file's, or any that a client has sent.
#pragma once

#include "daemon/common/link.h"
#include "daemon/common/offload.h"

namespace acceld::broker {

// It is closed off the loop, and `charge` is kept until then.
inline SharedFd ShareSlowToClose(Offload& offload, posix::Fd fd, Latch charge = nullptr) {
  return {new posix::Fd(std::move(fd)), [&offload, charge = std::move(charge)](posix::Fd* last) {
            offload.Destroy(std::unique_ptr<posix::Fd>(last), charge);
          }};
}

}  // namespace acceld::broker
