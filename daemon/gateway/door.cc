#include "daemon/gateway/door.h"

#include <sys/epoll.h>

#include <thread>

#include "daemon/common/log.h"
#include "daemon/gateway/services.h"
#include "proto/posix/socket.h"

namespace acceld::gateway {
namespace {

constexpr std::chrono::seconds kTimeBetweenComplaints{10};
constexpr std::chrono::milliseconds kPauseWithoutDescriptors{50};

}  // namespace

Door::Door(const BrokerLink& broker, posix::Fd public_listener, posix::Fd admin_listener)
    : broker_(broker),
      public_listener_(std::move(public_listener)),
      admin_listener_(std::move(admin_listener)) {}

Status Door::Run() {
  epoll_ = TRY(posix::Fd::From(epoll_create1(EPOLL_CLOEXEC), "cannot create an epoll set"));
  TRY(Watch(broker_.fd(), EPOLLRDHUP));
  TRY(Watch(public_listener_.get(), EPOLLIN));
  TRY(Watch(admin_listener_.get(), EPOLLIN));
  TRY(broker_.ReportReady());
  while (true) {
    epoll_event event{};
    if (TEMP_FAILURE_RETRY(epoll_wait(epoll_.get(), &event, 1, -1)) < 0) {
      return posix::ErrnoStatus("cannot wait for connections");
    }
    const int fd = event.data.fd;
    if (fd == broker_.fd()) return {};
    if (connections_.contains(fd)) {
      epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
      connections_.erase(fd);
    } else {
      Accept(fd);
    }
  }
}

Status Door::Watch(int fd, uint32_t events) {
  epoll_event event{.events = events, .data = {.fd = fd}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) == 0) return {};
  return posix::ErrnoStatus("cannot watch a socket");
}

void Door::Accept(int listener) {
  Result<posix::Fd> socket = posix::Fd::From(
      accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK), "cannot accept");
  if (socket.ok()) {
    const Status admitted = Admit(*std::move(socket), listener == admin_listener_.get());
    if (!admitted.ok()) Complain(admitted);
  } else if (socket.status().code() == Code::kResourceExhausted) {
    // The connection stays in the backlog, and the listener readable.
    Complain(socket.status());
    std::this_thread::sleep_for(kPauseWithoutDescriptors);
  }
}

Status Door::Admit(posix::Fd socket, bool admin) {
  const uid_t uid = TRY(posix::PeerOf(socket.get())).uid;
  Tenant& tenant = *TRY(TenantOf({uid, admin}));
  Result<Allowance::Share> share = tenant.connections.Take();
  if (!share.ok()) return share.status().In(Cat("uid ", uid));
  posix::Fd duplicate = TRY(posix::Fd::Duplicate(socket.get()));
  const int key = duplicate.get();
  TRY(Watch(key, EPOLLHUP));
  connections_.emplace(key, Connection{std::move(duplicate), *std::move(share)});
  tenant.server->Serve(std::move(socket));
  return {};
}

Result<Door::Tenant*> Door::TenantOf(Identity who) {
  if (const auto found = tenants_.find(who); found != tenants_.end()) return &found->second;
  // A server outlives its connections, since most callers come back, until its place is needed.
  if (tenants_.size() >= limits::kGrpcTenants) {
    std::erase_if(tenants_, [](const auto& entry) {
      return entry.second.connections.unused() && entry.second.calls.unused();
    });
  }
  if (tenants_.size() >= limits::kGrpcTenants && !who.admin) {
    return Fail(Code::kResourceExhausted, "uid ", who.uid, ": the limit of ", limits::kGrpcTenants,
                " connected tenants is reached");
  }
  Tenant& tenant = tenants_.try_emplace(who, *this, who).first->second;
  Result<std::unique_ptr<Server>> server = Server::Start(
      {AcceldService(tenant.observer, tenant.sessions), HealthService(tenant.observer)},
      tenant.calls);
  if (!server.ok()) {
    tenants_.erase(who);
    return server.status();
  }
  tenant.server = *std::move(server);
  return &tenant;
}

// Callers decide how often this happens, so they must not decide how fast the log grows.
void Door::Complain(const Status& failure) {
  if (Clock::now() < next_complaint_) return;
  next_complaint_ = DeadlineAfter(kTimeBetweenComplaints);
  Log(Level::kWarning, "refused a gRPC connection: ", failure.message());
}

}  // namespace acceld::gateway
