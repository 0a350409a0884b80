// The broker's end of a process's notice socket (shm/waiter.h).
#pragma once

#include <sys/socket.h>

#include <utility>

#include "proto/posix/socket.h"

namespace acceld::broker {

class Notifier {
 public:
  // Returns the other end.
  Result<posix::Fd> Open() {
    auto [ours, theirs] = TRY(posix::SocketPair());
    // Nothing can come the other way, so closing our end never has descriptors to dispose of.
    shutdown(ours.get(), SHUT_RD);
    socket_ = std::move(ours);
    return std::move(theirs);
  }

  // Never blocks. If the socket is full, the process has a wake-up pending already.
  void Notify() const { send(socket_.get(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL); }

  // Ends every wait of the process.
  void HangUp() { socket_ = {}; }

 private:
  posix::Fd socket_;
};

}  // namespace acceld::broker
