// The requests that describe the node.
#include "daemon/broker/broker.h"
#include "daemon/health/verdict.h"

namespace acceld::broker {
namespace {

bool IsListed(const Client& client) { return client.greeted() && !client.observer(); }

}  // namespace

v1::ClientList Broker::ListClients(const Client& asker) const {
  v1::ClientList list;
  for (const auto& [id, client] : clients_) {
    if (IsListed(*client) && (asker.admin() || &client->tenant() == &asker.tenant())) {
      *list.add_clients() = client->Describe();
    }
  }
  return list;
}

v1::Stats Broker::Stats() const {
  v1::Stats stats;
  for (const Device& device : devices_.all()) {
    v1::Stats::Device& row = *stats.add_devices();
    *row.mutable_device() = device.Describe();
    row.set_buffers(device.buffers());
  }
  workers_.Report(stats);
  stats.set_clients(std::count_if(clients_.begin(), clients_.end(),
                                  [](const auto& entry) { return IsListed(*entry.second); }));
  stats.set_names(names_.size());
  stats.set_client_deaths(client_deaths_);
  return stats;
}

Status Broker::Health(Client& client, const v1::HealthRequest& request, Responder& respond) {
  if (request.ByteSizeLong() > limits::kHealthRequestBytes) {
    return Fail(Code::kInvalidArgument, "a health request's expectations may take at most ",
                limits::kHealthRequestBytes, " bytes");
  }
  Client::Wait& wait = client.StartWait(std::move(respond));
  wait.event = inventory_.Refresh([this, &client, &wait, request] {
    v1::Reply reply;
    *reply.mutable_health() = health::Judge(devices_.Describe(), inventory_.evidence(), request);
    wait.respond.Send(reply);
    client.EndWait(wait, {});
  });
  return {};
}

}  // namespace acceld::broker
