// A client that speaks the protocol itself, to send what libacceld never would.
#pragma once

#include <memory>

#include "acceld/v1/control.pb.h"
#include "proto/posix/directory.h"
#include "proto/posix/frame.h"
#include "proto/posix/socket.h"
#include "proto/shm/ring.h"
#include "tests/integration/fixture.h"

namespace acceld::testing {

class RawClient {
 public:
  struct Answer {
    v1::Reply reply;
    std::vector<posix::Fd> fds;

    Handle handle() const { return Handle{reply.object().handle()}; }
    std::string outcome() const {
      if (!reply.has_error()) return "OK";
      return Outcome(Status(FailureCode(reply.error().code()), reply.error().message()));
    }
  };

  explicit RawClient(const Daemon& daemon)
      : socket_(Must(posix::Connect(posix::ClientSocket(daemon.dir()), kPatience))) {}

  int socket() const { return socket_.get(); }

  Answer Hello(uint32_t version = kProtocolVersion) {
    v1::Request request;
    request.mutable_hello()->set_protocol_version(version);
    return Call(request);
  }

  Answer Allocate(uint64_t size) {
    v1::Request request;
    request.mutable_allocate()->set_device("host:0");
    request.mutable_allocate()->set_size(size);
    return Call(request);
  }

  Answer Open(const std::string& token) {
    v1::Request request;
    request.mutable_open()->set_token(token);
    return Call(request);
  }

  struct Ring {
    std::unique_ptr<shm::RingProducer> producer;
    posix::Mapping raw;
  };

  Ring OpenQueue() {
    v1::Request request;
    request.mutable_create_queue()->set_device("host:0");
    std::vector<posix::Fd> fds = Call(request).fds;
    return {std::make_unique<shm::RingProducer>(Must(shm::RingEnd::Map(fds.at(0).get())),
                                                shm::Doorbell(std::move(fds.at(1))),
                                                shm::Doorbell(std::move(fds.at(2)))),
            Must(shm::RingEnd::Map(fds.at(0).get()))};
  }

  // How one command ends, on a queue of its own.
  std::string Run(const shm::WireCommand& command) {
    const Ring ring = OpenQueue();
    const uint64_t sequence = ring.producer->Push(command);
    Eventually([&] { return ring.producer->HasEnded(sequence); });
    return Outcome(ring.producer->status());
  }

  Answer Call(const v1::Request& request) { return CallWith(request.SerializeAsString()); }

  Answer CallWith(const std::string& body) {
    Must(posix::SendFrame(socket(), 1, body));
    return Receive();
  }

  Answer Receive() {
    posix::Frame frame = Must(reader_.Receive(socket()));
    Answer answer{{}, std::move(frame.fds)};
    answer.reply.ParseFromString(frame.body);
    return answer;
  }

 private:
  posix::Fd socket_;
  posix::FrameReader reader_{limits::kReplyBytes};
};

}  // namespace acceld::testing
