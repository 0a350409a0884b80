// Prints the microseconds that a new process takes for its first gRPC call to a given socket.
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <cstdio>

#include "acceld/v1/messages.pb.h"
#include "proto/base/text.h"
#include "tests/bench/bytes.h"
#include "tests/bench/harness.h"

int main(int argc, char** argv) {
  using acceld::bench::Require;
  Require(argc == 2, "the argument is the daemon's gRPC socket");
  std::shared_ptr<grpc::Channel> channel;
  acceld::v1::DeviceList list;
  const double seconds = acceld::bench::Seconds([&] {
    channel =
        grpc::CreateChannel(acceld::Cat("unix:", argv[1]), grpc::InsecureChannelCredentials());
    grpc::TemplatedGenericStub<acceld::v1::ListDevicesRequest, acceld::v1::DeviceList> stub(
        channel);
    grpc::CompletionQueue completions;
    grpc::ClientContext context;
    grpc::Status status;
    const auto call =
        stub.PrepareUnaryCall(&context, "/acceld.v1.Acceld/ListDevices", {}, &completions);
    call->StartCall();
    call->Finish(&list, &status, nullptr);
    void* tag = nullptr;
    bool finished = false;
    completions.Next(&tag, &finished);
    Require(status.ok(), status.error_message().c_str());
  });
  Require(list.devices_size() > 0 && list.devices(0).id() == acceld::bench::kDevice,
          "the device is missing");
  std::printf("%f\n", seconds * 1e6);
}
