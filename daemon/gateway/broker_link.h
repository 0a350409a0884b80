// The gateway's ways to the broker. All are safe across threads, and none outlasts its caller's
// patience, however the broker hangs.
#pragma once

#include <sys/types.h>

#include <mutex>
#include <optional>
#include <tuple>

#include "acceld/v1/control.pb.h"
#include "daemon/gateway/patience.h"
#include "proto/posix/frame.h"

namespace acceld::gateway {

// On whose behalf the gateway acts.
struct Identity {
  uid_t uid;
  // The peer came through admin.sock.
  bool admin;

  bool operator<(Identity other) const {
    return std::tie(uid, admin) < std::tie(other.uid, other.admin);
  }
};

// The socket that the broker started this process with (gateway.proto).
class BrokerLink {
 public:
  explicit BrokerLink(posix::Fd socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }

  Status ReportReady() const;

  // A connection that the broker serves as if `who` had made it to client.sock.
  Result<posix::Fd> Connect(Identity who, pid_t pid, const Patience& patience) const;

 private:
  posix::Fd socket_;
};

// Asks the broker the requests that hold nothing.
class Observer {
 public:
  // Carries one request at a time, so giving up on one is closing it.
  struct Connection {
    // The broker's refusal is a failure too.
    Result<v1::Reply> Ask(const v1::Request& request, const Patience& patience);
    Result<v1::Reply> Exchange(const v1::Request& request, const Patience& patience);

    posix::Fd socket;
    posix::FrameReader reader;
    std::vector<posix::Fd> notices;
  };

  Observer(const BrokerLink& broker, Identity who) : broker_(broker), who_(who) {}

  // Like Connection::Ask, on one that is kept for the next caller.
  Result<v1::Reply> Ask(const v1::Request& request, const Patience& patience);

  // One of the caller's own, for what lasts as long as a connection does.
  Result<Connection> TakeConnection(const Patience& patience);

 private:
  const BrokerLink& broker_;
  const Identity who_;
  std::mutex mutex_;
  std::optional<Connection> spare_;
};

}  // namespace acceld::gateway
