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
using Stub = grpc::TemplatedGenericStub<Message, Message>;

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

Duration Allowed(const Options& options) {
  return options.timeout - std::min(options.timeout / 4, kTimeToSpare);
}

gpr_timespec DeadlineFromNow(const Options& options) {
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_nanos(Allowed(options).count(), GPR_TIMESPAN));
}

Result<Stub> OpenStub(const Options& options) {
  posix::Fd socket = TRY(Connect(options.dir, Allowed(options)));
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(limits::kReplyBytes);
  return Stub(grpc::CreateCustomInsecureChannelFromFd("acceld", socket.release(), arguments));
}

std::string PathOf(std::string_view method) { return Cat("/acceld.v1.Acceld/", method); }

Status Explain(const Options& options, const grpc::Status& status) {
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

class StreamDialogue final : public Dialogue {
 public:
  StreamDialogue(Options options, Stub stub, std::string_view method)
      : options_(std::move(options)),
        stream_(stub.PrepareCall(&context_, PathOf(method), &queue_)) {}

  Status Start() {
    stream_->StartCall(this);
    return AwaitStep();
  }

  Status Ask(const Message& request, Message& reply) override {
    stream_->Write(request, this);
    TRY(AwaitStep());
    stream_->Read(&reply, this);
    return AwaitStep();
  }

  Status Close() override {
    stream_->WritesDone(this);
    TRY(AwaitStep());
    return Finish();
  }

 private:
  // Whether the operation under way succeeded.
  bool Await() {
    void* tag = nullptr;
    bool ok = false;
    if (queue_.AsyncNext(&tag, &ok, DeadlineFromNow(options_)) == grpc::CompletionQueue::TIMEOUT) {
      timed_out_ = true;
      context_.TryCancel();
      queue_.Next(&tag, &ok);
    }
    return ok;
  }

  Status AwaitStep() {
    if (Await()) return {};
    TRY(Finish());
    return Fail(Code::kInternal, "the daemon ended the call early");
  }

  Status Finish() {
    grpc::Status status;
    stream_->Finish(&status, this);
    Await();
    return Explain(options_, timed_out_ ? grpc::Status(grpc::DEADLINE_EXCEEDED, "") : status);
  }

  const Options options_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  const std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, Message>> stream_;
  bool timed_out_ = false;
};

}  // namespace

Status Call(const Options& options, std::string_view method, const Message& request,
            Message& reply) {
  grpc::ClientContext context;
  context.set_deadline(DeadlineFromNow(options));
  Stub stub = TRY(OpenStub(options));
  grpc::CompletionQueue queue;
  const auto call = stub.PrepareUnaryCall(&context, PathOf(method), request, &queue);
  call->StartCall();
  grpc::Status status;
  call->Finish(&reply, &status, &status);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  return Explain(options, status);
}

Result<std::unique_ptr<Dialogue>> Dialogue::Open(const Options& options, std::string_view method) {
  Stub stub = TRY(OpenStub(options));
  auto dialogue = std::make_unique<StreamDialogue>(options, std::move(stub), method);
  TRY(dialogue->Start());
  return dialogue;
}

}  // namespace acceld::cli
