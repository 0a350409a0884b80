// gRPC clients: each is a libacceld client, with a table of the objects that it holds.
#pragma once

#include <acceld/acceld.hpp>
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "daemon/gateway/allowance.h"
#include "daemon/gateway/broker_link.h"
#include "daemon/gateway/call.h"
#include "daemon/gateway/held.h"
#include "proto/base/limits.h"

namespace acceld::gateway {

// Safe across threads. An object that a call has found stays open until that call lets go of it.
class Session {
 public:
  // `socket` is a duplicate of the client's.
  Session(Client client, posix::Fd socket, Allowance& handles, Allowance& program_bytes)
      : client_(std::move(client)),
        socket_(std::move(socket)),
        handles_(handles),
        program_bytes_(program_bytes) {}

  const Client& client() const { return client_; }
  // The tenant's.
  Allowance& program_bytes() const { return program_bytes_; }

  // For whatever changes or copies any of the client's graphs, since one may go into another.
  Result<Lock> LockGraphs(const Call& call) { return Acquire(graphs_mutex_, call.patience()); }

  // Gives the object a handle, unless the call that would report it has been cancelled.
  // `parent`, from Find, is what the object keeps open, and so counts as a handle for as long.
  Result<uint32_t> Keep(Object object, const Call& call, std::shared_ptr<const void> parent = {});
  Status Release(uint32_t handle);

  Result<std::shared_ptr<const Entry>> Lookup(uint32_t handle) const;

  Result<std::shared_ptr<const Object>> Find(uint32_t handle) const {
    const std::shared_ptr<const Entry> entry = TRY(Lookup(handle));
    return std::shared_ptr<const Object>(entry, &entry->object);
  }

  template <typename T>
  Result<std::shared_ptr<const T>> Find(uint32_t handle) const {
    const std::shared_ptr<const Entry> entry = TRY(Lookup(handle));
    return std::shared_ptr<const T>(entry, TRY(As<T>(entry->object, handle)));
  }

  // Ends the client in good order.
  void Disconnect();
  // Ends it as a death does. Calls that are blocked in libacceld return.
  void Kill();
  // Succeeds after Disconnect. Fails if the broker ends the client, or patience runs out.
  Status AwaitEnd(const Patience& patience) const;

 private:
  const Client client_;
  const posix::Fd socket_;
  Allowance& handles_;
  Allowance& program_bytes_;
  std::timed_mutex graphs_mutex_;
  std::atomic<bool> leaving_ = false;

  mutable std::mutex mutex_;
  std::unordered_map<uint32_t, std::shared_ptr<const Entry>> entries_;
  uint32_t last_handle_ = 0;
};

// One tenant's sessions.
class Sessions {
 public:
  Sessions(const BrokerLink& broker, Identity who, Stock& handles, Stock& program_bytes)
      : broker_(broker),
        who_(who),
        handles_(limits::kGrpcHandlesPerTenant, "handles over gRPC", handles),
        program_bytes_(limits::kGrpcProgramBytesPerTenant,
                       "bytes of graphs and modules in the gateway", program_bytes) {}

  // Serves the Connect stream, and so returns when its client has ended.
  Status Connect(Call& call);

  // The session that the call's metadata names.
  Result<std::shared_ptr<Session>> Of(const Call& call) const;

 private:
  Result<std::shared_ptr<Session>> Start(const Call& call, ConnectOptions options);

  const BrokerLink& broker_;
  const Identity who_;
  Allowance clients_{limits::kGrpcClientsPerTenant, "gRPC clients"};
  Allowance handles_;
  Allowance program_bytes_;

  mutable std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Session>> by_id_;
};

}  // namespace acceld::gateway
