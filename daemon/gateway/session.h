// gRPC clients: each is a libacceld client, with a table of the objects that it holds.
#pragma once

#include <acceld/acceld.hpp>
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <variant>

#include "daemon/gateway/allowance.h"
#include "daemon/gateway/broker_link.h"
#include "daemon/gateway/call.h"
#include "proto/base/limits.h"

namespace acceld::gateway {

struct BatchQueue {
  Queue queue;
  // Held while a batch goes in, so that no other comes between its commands or takes its room.
  std::unique_ptr<std::mutex> turn = std::make_unique<std::mutex>();
};

using Object = std::variant<Buffer, Scratch, Timeline, BatchQueue, Pool>;

// Safe across threads. An object that a call has found stays open until that call lets go of it.
class Session {
 public:
  // `socket` is a duplicate of the client's.
  Session(Client client, posix::Fd socket, Allowance& handles)
      : client_(std::move(client)), socket_(std::move(socket)), handles_(handles) {}

  const Client& client() const { return client_; }

  // Gives the object a handle, unless the call that would report it has been cancelled.
  // `parent`, from Find, is what the object keeps open, and so counts as a handle for as long.
  Result<uint32_t> Keep(Object object, const Call& call, std::shared_ptr<const void> parent = {});
  Status Release(uint32_t handle);

  Result<std::shared_ptr<const Object>> Find(uint32_t handle) const;

  // `noun` is what a T is called: "queue".
  template <typename T>
  Result<std::shared_ptr<const T>> Find(uint32_t handle, const char* noun) const {
    const std::shared_ptr<const Object> object = TRY(Find(handle));
    if (const T* held = std::get_if<T>(object.get())) return std::shared_ptr<const T>(object, held);
    return Fail(Code::kInvalidArgument, "handle ", handle, " is not a ", noun);
  }

  // Ends the client in good order.
  void Disconnect();
  // Ends it as a death does. Calls that are blocked in libacceld return.
  void Kill();
  // Succeeds after Disconnect. Fails if the broker ends the client, or patience runs out.
  Status AwaitEnd(const Patience& patience) const;

 private:
  struct Entry {
    Allowance::Share share;
    std::shared_ptr<const void> parent;
    Object object;
  };

  const Client client_;
  const posix::Fd socket_;
  Allowance& handles_;
  std::atomic<bool> leaving_ = false;

  mutable std::mutex mutex_;
  std::unordered_map<uint32_t, std::shared_ptr<const Entry>> entries_;
  uint32_t last_handle_ = 0;
};

// One tenant's sessions.
class Sessions {
 public:
  Sessions(const BrokerLink& broker, Identity who, Stock& handles)
      : broker_(broker),
        who_(who),
        handles_(limits::kGrpcHandlesPerTenant, "handles over gRPC", handles) {}

  // Serves the Connect stream, and so returns when its client has ended.
  Status Connect(Call& call);

  // The session that the call's metadata names.
  Result<std::shared_ptr<Session>> Of(const Call& call) const;

 private:
  Result<std::shared_ptr<Session>> Start(const Call& call, const std::string& program);

  const BrokerLink& broker_;
  const Identity who_;
  Allowance clients_{limits::kGrpcClientsPerTenant, "gRPC clients"};
  Allowance handles_;

  mutable std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Session>> by_id_;
};

}  // namespace acceld::gateway
