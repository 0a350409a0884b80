// The transport of client.sock: who is there, their frames, and noticing that they have gone.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <sys/socket.h>

#include <memory>

#include "daemon/broker/broker.h"

namespace acceld::broker {

class Connections {
 public:
  Connections(EventLoop& loop, Offload& offload, Broker& broker, uint64_t descriptors)
      : loop_(loop), offload_(offload), broker_(broker), tenants_(descriptors) {}

  // Serves whoever connects. `listener` must outlive this.
  Status Accept(int listener);

  // Serves a socket that the gateway made for a gRPC peer.
  void Adopt(posix::Fd socket, const ucred& peer, bool admin);

 private:
  struct Connection {
    Latch charge;
    std::shared_ptr<Client> client;
    std::shared_ptr<Link> link;
    posix::Fd process;
    Undo process_watch;
    uint32_t calls = 0;
  };

  void AcceptOne(int listener);
  void Admit(posix::Fd socket, const ucred& peer, bool admin, bool watch_process);
  Status Start(const std::shared_ptr<Connection>& connection, posix::Fd socket, pid_t watched);
  void Serve(const std::shared_ptr<Connection>& connection, posix::Frame frame);
  void End(ClientId id);
  void Dispose(std::vector<posix::Fd> fds, Latch charge);

  EventLoop& loop_;
  Offload& offload_;
  Broker& broker_;
  Tenants tenants_;
  Undo listener_watch_;
  Undo listener_pause_;
  absl::flat_hash_map<ClientId, std::shared_ptr<Connection>> open_;
  absl::flat_hash_map<int, Undo> lingering_;
};

}  // namespace acceld::broker
