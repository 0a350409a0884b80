// gRPC calls to the daemon: through admin.sock if this user may open it, else public/grpc.sock.
#pragma once

#include <memory>
#include <string_view>

#include "clientlib/cli/options.h"
#include "proto/base/result.h"

namespace google::protobuf {
class Message;
}

namespace acceld::cli {

// Calls a unary method of acceld.v1.Acceld. Returns within the timeout, with time to spare for the
// program to start and to report.
Status Call(const Options& options, std::string_view method,
            const google::protobuf::Message& request, google::protobuf::Message& reply);

// A call of a method that answers each request in a stream. Each step has the whole timeout, and
// none may follow a failure.
class Dialogue {
 public:
  static Result<std::unique_ptr<Dialogue>> Open(const Options& options, std::string_view method);
  // Cancels the call, unless it has been closed.
  virtual ~Dialogue() = default;

  virtual Status Ask(const google::protobuf::Message& request,
                     google::protobuf::Message& reply) = 0;
  // Returns once the daemon has ended the call.
  virtual Status Close() = 0;
};

}  // namespace acceld::cli
