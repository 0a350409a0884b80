// A gRPC call as its handler sees it. Handlers block on threads of their own and include no gRPC.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/gateway/patience.h"
#include "proto/base/limits.h"
#include "proto/base/result.h"

namespace google::protobuf {
class Message;
}

namespace acceld::gateway {

class Call {
 public:
  using Message = google::protobuf::Message;

  // Parses the next request, unless it is longer than `max_bytes`. False at the end of the stream.
  virtual Result<bool> Read(Message& request, size_t max_bytes) = 0;
  // Sends a reply, and blocks while the caller is slow to take it.
  virtual Status Write(const Message& reply) = 0;
  // Sets the reply that goes out with the status, if the handler succeeds.
  virtual void WriteLast(const Message& reply) = 0;

  virtual std::optional<std::string> Metadata(const char* key) const = 0;
  // The process that made the connection, or 0 if that is not known.
  virtual pid_t PeerPid() const = 0;
  // Runs out when the call is cancelled, passes its deadline or loses its connection.
  virtual Patience patience() const = 0;

 protected:
  ~Call() = default;
};

// A request that the call must have.
inline Status ReadFirst(Call& call, Call::Message& request, size_t max_bytes) {
  if (TRY(call.Read(request, max_bytes))) return {};
  return Fail(Code::kInvalidArgument, "the call has no request");
}

// The request of a method that takes one.
template <typename Request>
Result<Request> ReadRequest(Call& call) {
  Request request;
  TRY(ReadFirst(call, request, limits::kRequestBytes));
  return request;
}

struct Method {
  std::string path;  // "/acceld.v1.Acceld/Allocate"
  std::function<Status(Call&)> handler;
};

// A service's methods.
using Methods = std::vector<Method>;

}  // namespace acceld::gateway
