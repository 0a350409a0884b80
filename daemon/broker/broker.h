// The broker's state, and what each request does to it. It knows no transport, and never blocks.
#pragma once

#include <map>
#include <memory>

#include "daemon/broker/client.h"
#include "daemon/broker/device_table.h"
#include "daemon/broker/names.h"
#include "daemon/broker/responder.h"
#include "daemon/broker/tokens.h"
#include "daemon/broker/workers.h"
#include "daemon/common/offload.h"

namespace acceld::broker {

class Broker {
 public:
  // `inventory` has its first evidence. `settings` outlive the broker.
  Broker(EventLoop& loop, Offload& offload, Children& children, health::Inventory& inventory,
         Program worker, const Settings& settings);

  const DeviceTable& devices() const { return devices_; }

  // `connection` is held until the client has gone with all that it held.
  std::shared_ptr<Client> Connect(Peer peer, Latch connection);
  void Disconnect(Client& client);

  // Replies now or later. `file` is what came with the request, if anything.
  void Serve(Client& client, const v1::Request& request, SharedFd file, Responder respond);

 private:
  // A handler either fails, or replies, or takes the responder with it.
  Status Route(Client& client, const v1::Request& request, SharedFd file, Responder& respond);
  Status RouteHolding(Client& client, const v1::Request& request, SharedFd file,
                      Responder& respond);
  Status Hello(Client& client, const v1::HelloRequest& request, Responder& respond);

  // create.cc
  Status Allocate(Client& client, const v1::AllocateRequest& request, Responder& respond,
                  bool may_repeat);
  Status CreateQueue(Client& client, const v1::CreateQueueRequest& request, Responder& respond,
                     bool may_repeat);
  Status CreateTimeline(Client& client, const v1::CreateTimelineRequest& request,
                        Responder& respond);

  // register.cc
  Status Register(Client& client, const v1::RegisterRequest& request, SharedFd file,
                  Responder& respond);

  // programs.cc
  Status CreateProgram(Client& client, const v1::CreateProgramRequest& request, Responder& respond);
  Status CheckMayLoad(const Client& client, const Device& device) const;
  static Status BuildProgram(Client& client, const v1::BuildProgramRequest& request,
                             Responder& respond);
  static Status FindKernel(Client& client, const v1::FindKernelRequest& request,
                           Responder& respond);
  Duration KernelTimeoutOf(const Client& client) const;

  // share.cc
  static Status Give(Client& client, Hold hold, v1::Kind wanted, Responder& respond);
  static Status Map(Client& client, const v1::MapRequest& request, Responder& respond);
  Status Export(Client& client, const v1::ExportRequest& request, Responder& respond);
  Status Open(Client& client, const v1::OpenRequest& request, Responder& respond);
  Status Publish(Client& client, const v1::PublishRequest& request, Responder& respond);
  Status OpenName(Client& client, const v1::OpenNameRequest& request, Responder& respond);
  Status RemoveName(Client& client, const v1::RemoveNameRequest& request, Responder& respond);

  // report.cc
  v1::ClientList ListClients(const Client& asker) const;
  v1::Stats Stats() const;
  Status Health(Client& client, const v1::HealthRequest& request, Responder& respond);

  const Settings& settings_;
  EventLoop& loop_;
  Offload& offload_;
  health::Inventory& inventory_;
  DeviceTable devices_;
  Workers workers_;
  Tokens tokens_;
  Names names_;
  std::map<ClientId, std::shared_ptr<Client>> clients_;
  uint64_t last_client_ = 0;
  uint64_t last_buffer_ = 0;
  uint64_t client_deaths_ = 0;
};

}  // namespace acceld::broker
