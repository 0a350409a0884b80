// Accepts gRPC connections and hands each to its tenant's server. gRPC does not say who a call's
// peer is, so the server that a call arrives at is what says it.
#pragma once

#include <map>
#include <memory>

#include "daemon/gateway/allowance.h"
#include "daemon/gateway/broker_link.h"
#include "daemon/gateway/server.h"
#include "daemon/gateway/session.h"

namespace acceld::gateway {

class Door {
 public:
  // The listeners are non-blocking.
  Door(const BrokerLink& broker, posix::Fd public_listener, posix::Fd admin_listener);

  // Serves until the broker has gone.
  Status Run();

 private:
  struct Tenant {
    Tenant(Door& door, Identity who)
        : observer(door.broker_, who),
          sessions(door.broker_, who, door.handles_, door.program_bytes_),
          calls(limits::kGrpcCallsPerTenant, "gRPC calls in progress", door.calls_) {}

    Observer observer;
    Sessions sessions;
    Allowance calls;
    Allowance connections{limits::kGrpcConnectionsPerTenant, "gRPC connections"};
    std::unique_ptr<Server> server;
  };

  // gRPC does not report a connection's end either. A duplicate of its socket does.
  struct Connection {
    posix::Fd duplicate;
    Allowance::Share share;
  };

  Status Watch(int fd, uint32_t events);
  void Accept(int listener);
  Status Admit(posix::Fd socket, bool admin);
  Result<Tenant*> TenantOf(Identity who);
  void Complain(const Status& failure);

  const BrokerLink& broker_;
  const posix::Fd public_listener_;
  const posix::Fd admin_listener_;
  posix::Fd epoll_;
  Stock handles_{limits::kGrpcAssuredHandles, limits::kGrpcSharedHandles};
  Stock program_bytes_{limits::kGrpcAssuredProgramBytes, limits::kGrpcSharedProgramBytes};
  Stock calls_{limits::kGrpcAssuredCalls, limits::kGrpcSharedCalls};
  std::map<Identity, Tenant> tenants_;
  std::map<int, Connection> connections_;
  Deadline next_complaint_;
};

}  // namespace acceld::gateway
