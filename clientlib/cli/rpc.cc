#include "clientlib/cli/rpc.h"

#include <grpcpp/create_channel_posix.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <algorithm>

#include "proto/base/limits.h"
#include "proto/posix/directory.h"
#include "proto/posix/socket.h"

namespace acceld::cli {
namespace {

using google::protobuf::Message;

constexpr Duration kTimeToSpare = std::chrono::milliseconds(200);

// gRPC could connect by itself, but would not say why it cannot.
Result<posix::Fd> Connect(const std::string& dir, Duration timeout) {
  Result<posix::Fd> socket = posix::Connect(posix::AdminSocket(dir), timeout);
  // A container has only the public folder.
  const Code code = socket.status().code();
  if (code == Code::kPermissionDenied || code == Code::kNotFound) {
    socket = posix::Connect(posix::GrpcSocket(dir), timeout);
  }
  if (socket.ok()) return socket;
  return Fail(Code::kUnavailable, socket.status().message(),
              ". Is acceld running? --dir or ACCELD_DIR says where.");
}

}  // namespace

Status Call(const Options& options, std::string_view method, const Message& request,
            Message& reply) {
  const Duration allowed = options.timeout - std::min(options.timeout / 4, kTimeToSpare);
  grpc::ClientContext context;
  context.set_deadline(gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                                    gpr_time_from_nanos(allowed.count(), GPR_TIMESPAN)));
  posix::Fd socket = TRY(Connect(options.dir, allowed));

  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(limits::kReplyBytes);
  grpc::TemplatedGenericStub<Message, Message> stub(
      grpc::CreateCustomInsecureChannelFromFd("acceld", socket.release(), arguments));
  grpc::CompletionQueue queue;
  const auto call =
      stub.PrepareUnaryCall(&context, Cat("/acceld.v1.Acceld/", method), request, &queue);
  call->StartCall();
  grpc::Status status;
  call->Finish(&reply, &status, &status);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);

  const std::string daemon = Cat("the daemon at ", Quote(options.dir));
  switch (status.error_code()) {
    case grpc::OK:
      return {};
    case grpc::DEADLINE_EXCEEDED:
      return Fail(Code::kDeadlineExceeded, daemon, " did not answer within ",
                  FormatDuration(options.timeout), ": it is hung, stopped or overloaded");
    case grpc::UNAVAILABLE:
      return Fail(Code::kUnavailable, "lost the connection to ", daemon, ": ",
                  status.error_message());
    default:
      return {FailureCode(status.error_code()), status.error_message()};
  }
}

}  // namespace acceld::cli
