// A gRPC server, with reflection, for connections that somebody else has accepted. It is the only
// part of the gateway that knows gRPC's library.
#pragma once

#include <memory>
#include <vector>

#include "daemon/gateway/allowance.h"
#include "daemon/gateway/call.h"
#include "proto/posix/fd.h"

namespace acceld::gateway {

class Server {
 public:
  // Each call holds a share of `calls` for as long as its handler runs.
  static Result<std::unique_ptr<Server>> Start(const std::vector<Methods>& services,
                                               Allowance& calls);
  // Cancels the calls, and waits for their handlers.
  virtual ~Server() = default;

  // Serves a non-blocking socket, and shuts it down when the connection ends.
  virtual void Serve(posix::Fd connection) = 0;
};

}  // namespace acceld::gateway
