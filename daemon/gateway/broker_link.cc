#include "daemon/gateway/broker_link.h"

#include <poll.h>

#include "acceld/v1/gateway.pb.h"
#include "daemon/common/errors.h"
#include "proto/base/ids.h"
#include "proto/base/limits.h"
#include "proto/posix/socket.h"

namespace acceld::gateway {
namespace {

// A frame of a few bytes goes whole or not at all, so threads that send such need no lock.
Status Send(int socket, const google::protobuf::Message& message, std::span<const int> fds,
            const Patience& patience) {
  const std::string frame = posix::EncodeFrame(1, message.SerializeAsString(), fds.size());
  for (std::string_view rest = frame; !rest.empty();) {
    const size_t sent = TRY(posix::SendSome(socket, rest, fds));
    if (sent == 0) {
      TRY(AwaitReady(socket, POLLOUT, patience));
    } else {
      rest.remove_prefix(sent);
      fds = {};
    }
  }
  return {};
}

Result<v1::Reply> Accepted(v1::Reply reply) {
  if (!reply.has_error()) return reply;
  return FromMessage(reply.error());
}

}  // namespace

Status BrokerLink::ReportReady() const {
  v1::FromGateway message;
  message.mutable_ready();
  return Send(fd(), message, {}, {}).In("cannot reach the broker, which is what starts a gateway");
}

Result<posix::Fd> BrokerLink::Connect(Identity who, pid_t pid, const Patience& patience) const {
  auto ends = TRY(posix::SocketPair());
  v1::FromGateway message;
  message.mutable_adopt()->set_uid(who.uid);
  message.mutable_adopt()->set_pid(pid);
  message.mutable_adopt()->set_admin(who.admin);
  const int theirs[] = {ends.second.get()};
  TRY(Send(fd(), message, theirs, patience));
  return std::move(ends.first);
}

Result<v1::Reply> Observer::Ask(const v1::Request& request, const Patience& patience) {
  Connection connection = TRY(TakeConnection(patience));
  v1::Reply reply = TRY(connection.Exchange(request, patience));
  const std::lock_guard lock(mutex_);
  spare_ = std::move(connection);
  return Accepted(std::move(reply));
}

Result<Observer::Connection> Observer::TakeConnection(const Patience& patience) {
  if (const std::lock_guard lock(mutex_); spare_) return *std::exchange(spare_, std::nullopt);
  Connection connection{TRY(broker_.Connect(who_, 0, patience)),
                        posix::FrameReader(limits::kReplyBytes)};
  v1::Request request;
  request.mutable_hello()->set_protocol_version(kProtocolVersion);
  request.mutable_hello()->set_program("acceld-gateway");
  request.mutable_hello()->set_observer(true);
  TRY(connection.Ask(request, patience));
  return connection;
}

Result<v1::Reply> Observer::Connection::Ask(const v1::Request& request, const Patience& patience) {
  return Accepted(TRY(Exchange(request, patience)));
}

Result<v1::Reply> Observer::Connection::Exchange(const v1::Request& request,
                                                 const Patience& patience) {
  // A broker that turns a connection away has left its reason to be read.
  const Status sent = Send(socket.get(), request, {}, patience);
  if (sent.code() != Code::kUnavailable) TRY(sent);
  std::optional<posix::Frame> frame;
  while (!(frame = TRY(reader.Next()))) {
    if (!TRY(reader.Fill(socket.get(), false))) TRY(AwaitReady(socket.get(), POLLIN, patience));
  }
  if (request.has_hello()) notices = std::move(frame->fds);
  v1::Reply reply;
  if (reply.ParseFromString(frame->body)) return reply;
  return Fail(Code::kInternal, "the broker's reply cannot be parsed");
}

}  // namespace acceld::gateway
