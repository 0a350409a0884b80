// One gRPC call to the daemon: through admin.sock if this user may open it, else public/grpc.sock.
#pragma once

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

}  // namespace acceld::cli
