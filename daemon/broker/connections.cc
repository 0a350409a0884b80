#include "daemon/broker/connections.h"

#include <sys/ioctl.h>

#include "daemon/broker/descriptors.h"
#include "daemon/common/log.h"

namespace acceld::broker {
namespace {

// Its socket, notice socket and pidfd, and one reply's worth in flight.
constexpr uint32_t kDescriptorsPerClient = 3 + posix::kMaxFrameFds;

// Under call number 0, which answers every request.
void SayWhyItEnds(int socket, const Status& reason) {
  v1::Reply reply;
  *reply.mutable_error() = ToMessage(reason);
  posix::SendSome(socket, posix::EncodeFrame(0, reply.SerializeAsString(), 0), {})
      .status()
      .Ignore();
}

bool HasUnreadInput(int socket) {
  int unread = 0;
  return ioctl(socket, FIONREAD, &unread) == 0 && unread > 0;
}

}  // namespace

Status Connections::Accept(int listener) {
  listener_watch_ =
      TRY(loop_.Watch(listener, EPOLLIN, [this, listener](uint32_t) { AcceptOne(listener); }));
  return {};
}

void Connections::AcceptOne(int listener) {
  posix::Fd socket(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
  if (socket.valid()) {
    const Result<ucred> peer = posix::PeerOf(socket.get());
    if (peer.ok()) Admit(std::move(socket), *peer, false, true);
  } else if (errno != EAGAIN && errno != ECONNABORTED) {
    // The listener stays readable, so without a pause the loop would spin.
    Log(Level::kWarning, posix::ErrnoStatus("cannot accept a client").message());
    loop_.Rewatch(listener, 0);
    listener_pause_ = loop_.After(std::chrono::milliseconds(100),
                                  [this, listener] { loop_.Rewatch(listener, EPOLLIN); });
  }
}

void Connections::Adopt(posix::Fd socket, const ucred& peer, bool admin) {
  Admit(std::move(socket), peer, admin, false);
}

void Connections::Admit(posix::Fd socket, const ucred& peer, bool admin, bool watch_process) {
  Tenant& tenant = tenants_.Of(peer.uid);
  Result<Charge> charge = tenant.TakeDescriptors(kDescriptorsPerClient);
  if (!charge.ok()) {
    SayWhyItEnds(socket.get(), charge.status());
    std::vector<posix::Fd> fds;
    fds.push_back(std::move(socket));
    return Dispose(std::move(fds), nullptr);
  }
  const auto connection = std::make_shared<Connection>();
  connection->charge = std::make_shared<const Undo>(*std::move(charge));
  connection->client = broker_.Connect({&tenant, peer.pid, peer.uid, admin}, connection->charge);
  open_[connection->client->id()] = connection;
  if (!Start(connection, std::move(socket), watch_process ? peer.pid : 0).ok()) {
    End(connection->client->id());
  }
}

Status Connections::Start(const std::shared_ptr<Connection>& connection, posix::Fd socket,
                          pid_t watched) {
  const ClientId id = connection->client->id();
  const int raw = socket.get();
  connection->link = TRY(Link::Open(
      loop_, std::move(socket),
      {.max_body_bytes = limits::kRequestBytes,
       .trusted = false,
       .on_frame = [this, id](posix::Frame frame) { Serve(open_.at(id), std::move(frame)); },
       .on_end =
           [this, id, raw](const Status& reason) {
             if (reason.code() == Code::kInvalidArgument) SayWhyItEnds(raw, reason);
             End(id);
           }}));
  // A forked child keeps a dead client's socket open.
  if (watched == 0) return {};
  connection->process = TRY(OpenProcess(watched));
  connection->process_watch =
      TRY(loop_.Watch(connection->process.get(), EPOLLIN, [this, id](uint32_t) { End(id); }));
  return {};
}

void Connections::Serve(const std::shared_ptr<Connection>& connection, posix::Frame frame) {
  ++connection->calls;
  Responder respond([weak = std::weak_ptr(connection), call = frame.call](const v1::Reply& reply,
                                                                          Attachments fds) {
    const std::shared_ptr<Connection> open = weak.lock();
    if (!open) return;
    --open->calls;
    open->link->Send(call, reply, std::move(fds));
  });
  v1::Request request;
  const bool parsed = request.ParseFromString(frame.body);
  SharedFd file;
  if (!frame.fds.empty()) {
    Result<Charge> charge = parsed && request.has_register_memory()
                                ? connection->client->tenant().TakeDescriptors(1)
                                : Fail(Code::kInvalidArgument, "this request takes no descriptor");
    const Status admitted = charge.status();
    file = ShareSlowToClose(
        offload_, std::move(frame.fds.front()),
        charge.ok() ? std::make_shared<const Undo>(*std::move(charge)) : connection->charge);
    // More of them could pile up behind one that is slow to close.
    if (!admitted.ok()) {
      respond.Refuse(admitted);
      return End(connection->client->id());
    }
  }
  if (!parsed) {
    return respond.Refuse(
        Fail(Code::kInvalidArgument, "the request is malformed, or has text that is not UTF-8"));
  }
  // Handlers keep copies of requests, whose known fields they have bounded.
  request.DiscardUnknownFields();
  // What lets go is never refused: the caller could not try again.
  if (connection->calls > limits::kCallsPerClient && !request.has_release() &&
      !request.has_goodbye()) {
    return respond.Refuse(Fail(Code::kResourceExhausted, "a client may have at most ",
                               limits::kCallsPerClient, " requests under way"));
  }
  broker_.Serve(*connection->client, request, std::move(file), std::move(respond));
}

void Connections::End(ClientId id) {
  const std::shared_ptr<Connection> connection = std::move(open_.extract(id).mapped());
  if (connection->link) Dispose(connection->link->Close(), connection->charge);
  broker_.Disconnect(*connection->client);
}

// `fds` are a socket and what came on it unasked.
void Connections::Dispose(std::vector<posix::Fd> fds, Latch charge) {
  const int socket = fds.front().get();
  shutdown(socket, SHUT_RDWR);
  // Closing a stranger's descriptor can block, and so can closing a socket with some still in it.
  const bool may_block = fds.size() > 1 || HasUnreadInput(socket);
  Undo close([this, may_block, fds = std::move(fds), charge]() mutable {
    if (may_block) offload_.Destroy(std::move(fds), std::move(charge));
  });
  // Descriptors that the peer has not read stay in flight, on our account, until it reads or
  // closes.
  if (!charge || !HasUnreadOutput(socket)) return;
  Result<Undo> watch =
      loop_.Watch(socket, EPOLLOUT | EPOLLET, [this, socket, close = std::move(close)](uint32_t) {
        if (!HasUnreadOutput(socket)) lingering_.extract(socket);
      });
  if (watch.ok()) lingering_[socket] = *std::move(watch);
}

}  // namespace acceld::broker
