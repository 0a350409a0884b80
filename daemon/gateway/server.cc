// Uses gRPC's completion queue. Its synchronous API tells a handler of cancellation only when
// asked, and the threads of its callback API nap for 100 ms after each idle second.
#include "daemon/gateway/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/server_posix.h>
#include <grpcpp/support/async_stream.h>

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <future>
#include <list>
#include <thread>

#include "daemon/gateway/caught.h"
#include "daemon/gateway/thread_pool.h"
#include "proto/base/limits.h"
#include "proto/posix/socket.h"

namespace acceld::gateway {
namespace {

using Stream = grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;
using Codec = grpc::SerializationTraits<Call::Message>;

// What the queue's thread does when an operation completes.
using Completion = std::function<void(bool ok)>;

// Registers each method as a stream of bytes both ways, which on the wire covers all four kinds.
class RawService : public grpc::Service {
 public:
  explicit RawService(Methods methods) : methods_(std::move(methods)) {
    using grpc::internal::RpcServiceMethod;
    for (int index = 0; index < size(); ++index) {
      AddMethod(new RpcServiceMethod(methods_[index].path.c_str(), RpcServiceMethod::BIDI_STREAMING,
                                     nullptr));
      MarkMethodRaw(index);
    }
  }

  using Service::RequestAsyncBidiStreaming;

  int size() const { return static_cast<int>(methods_.size()); }
  const Method& method(int index) const { return methods_[index]; }

 private:
  const Methods methods_;
};

grpc::ByteBuffer Serialize(const Call::Message& message) {
  grpc::ByteBuffer bytes;
  bool owned = false;
  Codec::Serialize(message, &bytes, &owned);  // Fails only from 2 GiB up.
  return bytes;
}

// Lives while its handler runs or one of its completions is due.
class StreamCall final : public Call, public std::enable_shared_from_this<StreamCall> {
 public:
  // Asks for the next call of a method. `arrived` is not called if the server stops first.
  void Await(RawService& service, int index, grpc::ServerCompletionQueue& queue,
             std::function<void(StreamCall&)> arrived) {
    context_.AsyncNotifyWhenDone(&ended_);
    void* tag = Then([this, arrived = std::move(arrived)](bool ok) {
      if (!ok) return;
      ended_ = [self = shared_from_this()](bool) { self->stop_.request_stop(); };
      arrived(*this);
    });
    service.RequestAsyncBidiStreaming(index, &context_, &stream_, &queue, &queue, tag);
  }

  // Runs the handler once the first request is here, which spares its thread a wait.
  void Run(const Method& method, ThreadPool& pool, Allowance::Share share) {
    share_ = std::move(share);
    stream_.Read(&request_, Then([this, &method, &pool](bool ok) {
      first_read_ = ok;
      const Status started =
          pool.Start([self = shared_from_this(), &method] { self->Finish(self->Handle(method)); });
      if (!started.ok()) Finish(started);
    }));
  }

  void Finish(const Status& status) {
    void* tag = Then([](bool) {});
    if (status.ok() && last_reply_.Valid()) {
      stream_.WriteAndFinish(last_reply_, {}, grpc::Status::OK, tag);
    } else {
      stream_.Finish({static_cast<grpc::StatusCode>(status.code()), status.message()}, tag);
    }
  }

  Result<bool> Read(Message& request, size_t max_bytes) override {
    const bool came = first_read_ ? *std::exchange(first_read_, std::nullopt)
                                  : Block([this](void* tag) { stream_.Read(&request_, tag); });
    if (!came) return false;
    if (request_.Length() > max_bytes) {
      return Fail(Code::kResourceExhausted, "a request of ", request_.Length(),
                  " bytes is over the limit of ", max_bytes);
    }
    if (Codec::Deserialize(&request_, &request).ok()) return true;
    return Fail(Code::kInvalidArgument, "the request is not a valid ", request.GetTypeName());
  }

  Status Write(const Message& reply) override {
    if (Block([&](void* tag) { stream_.Write(Serialize(reply), tag); })) return {};
    return Fail(Code::kCancelled, "the caller has gone");
  }

  void WriteLast(const Message& reply) override { last_reply_ = Serialize(reply); }

  std::optional<std::string> Metadata(const char* key) const override {
    const auto found = context_.client_metadata().find(key);
    if (found == context_.client_metadata().end()) return std::nullopt;
    return std::string(found->second.data(), found->second.size());
  }

  // gRPC names the peer "fd:N". The number is reused only after the connection's end, which
  // cancels this call. Even so it is good for a label, and never for deciding the tenant.
  pid_t PeerPid() const override {
    int socket = -1;
    if (!absl::SimpleAtoi(absl::StripPrefix(context_.peer(), "fd:"), &socket)) return 0;
    const Result<ucred> peer = posix::PeerOf(socket);
    return peer.ok() ? peer->pid : 0;
  }

  Patience patience() const override { return {stop_.get_token()}; }

 private:
  Status Handle(const Method& method) {
    return Caught([&] { return method.handler(*this); });
  }

  // The tag for an operation. A call has one under way at a time.
  void* Then(Completion next) {
    completed_ = [self = shared_from_this(), next = std::move(next)](bool ok) { next(ok); };
    return &completed_;
  }

  template <typename Operation>
  bool Block(const Operation& start) {
    const auto outcome = std::make_shared<std::promise<bool>>();
    std::future<bool> ok = outcome->get_future();
    start(Then([outcome](bool succeeded) { outcome->set_value(succeeded); }));
    return ok.get();
  }

  Allowance::Share share_;
  grpc::ServerContext context_;
  Stream stream_{&context_};
  grpc::ByteBuffer request_;
  grpc::ByteBuffer last_reply_;
  std::optional<bool> first_read_;
  std::stop_source stop_;
  Completion completed_;
  Completion ended_;
};

class QueueServer final : public Server {
 public:
  explicit QueueServer(Allowance& calls) : calls_(calls) {}

  Status Start(const std::vector<Methods>& services) {
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    // Only reflection runs on gRPC's own threads, of which one more waits for the next call.
    builder.SetResourceQuota(grpc::ResourceQuota()
                                 .Resize(limits::kGrpcTransportBytesPerTenant)
                                 .SetMaxThreads(limits::kGrpcReflectionCallsPerTenant + 1));
    builder.SetMaxReceiveMessageSize(limits::kGrpcMessageBytes);
    // A small compressed message can unpack to any size, and on a local socket it gains nothing.
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
    // Above the limit on calls, so that a call too many gets an error instead of waiting its turn.
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS,
                               static_cast<int>(2 * limits::kGrpcCallsPerTenant));
    for (const Methods& methods : services) {
      builder.RegisterService(&services_.emplace_back(methods));
    }
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) return Fail(Code::kInternal, "cannot start a gRPC server");
    for (RawService& service : services_) {
      for (int index = 0; index < service.size(); ++index) Await(service, index);
    }
    thread_ = std::jthread([this] { Drain(); });
    return {};
  }

  ~QueueServer() override {
    // Returns when every call has been destroyed, so nothing is added to the queue after it.
    if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now());
    queue_->Shutdown();
  }

  void Serve(posix::Fd connection) override {
    grpc::AddInsecureChannelFromFd(server_.get(), connection.release());
  }

 private:
  void Await(RawService& service, int index) {
    const auto arrived = [this, &service, index](StreamCall& call) {
      Await(service, index);
      Result<Allowance::Share> share = calls_.Take();
      if (!share.ok()) return call.Finish(share.status());
      call.Run(service.method(index), pool_, *std::move(share));
    };
    std::make_shared<StreamCall>()->Await(service, index, *queue_, arrived);
  }

  void Drain() {
    void* tag = nullptr;
    bool ok = false;
    while (queue_->Next(&tag, &ok)) std::exchange(*static_cast<Completion*>(tag), nullptr)(ok);
  }

  Allowance& calls_;
  std::list<RawService> services_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  ThreadPool pool_;
  std::jthread thread_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::Start(const std::vector<Methods>& services,
                                              Allowance& calls) {
  auto server = std::make_unique<QueueServer>(calls);
  TRY(server->Start(services));
  return server;
}

}  // namespace acceld::gateway
