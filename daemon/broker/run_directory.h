// The daemon's directory: one daemon at a time, and its listening sockets.
#pragma once

#include <string>

#include "proto/posix/fd.h"

namespace acceld::broker {

// Its folders are never removed or replaced, so containers' mounts of them stay valid.
class RunDirectory {
 public:
  // Fails if another daemon is there. Replaces the sockets that a dead one left.
  static Result<RunDirectory> Claim(const std::string& dir, bool with_grpc);

  int client_listener() const { return client_.get(); }
  int grpc_listener() const { return grpc_.get(); }
  int admin_listener() const { return admin_.get(); }

  void RemoveSockets() const;

 private:
  std::string dir_;
  posix::Fd lock_;
  posix::Fd client_;
  posix::Fd grpc_;
  posix::Fd admin_;
};

}  // namespace acceld::broker
