#include "daemon/broker/broker.h"

namespace acceld::broker {

Broker::Broker(EventLoop& loop, Offload& offload, Children& children, health::Inventory& inventory,
               Program worker, const Settings& settings)
    : settings_(settings),
      loop_(loop),
      offload_(offload),
      inventory_(inventory),
      devices_(inventory.evidence(), settings),
      workers_(loop, children, std::move(worker), settings, devices_),
      tokens_(loop, limits::kTokenHold) {}

std::shared_ptr<Client> Broker::Connect(Peer peer, Latch connection) {
  const ClientId id{++last_client_};
  return clients_[id] = std::make_shared<Client>(id, peer, workers_, std::move(connection));
}

void Broker::Disconnect(Client& client) {
  if (client.greeted() && !client.observer() && !client.ended()) ++client_deaths_;
  client.Disconnect();
  clients_.erase(client.id());
}

void Broker::Serve(Client& client, const v1::Request& request, SharedFd file, Responder respond) {
  respond.Refuse(Route(client, request, std::move(file), respond));
}

Status Broker::Route(Client& client, const v1::Request& request, SharedFd file,
                     Responder& respond) {
  if (request.has_hello() == client.greeted()) {
    return Fail(Code::kFailedPrecondition, "a connection says hello first, and only once");
  }
  v1::Reply reply;
  switch (request.request_case()) {
    case v1::Request::kHello:
      return Hello(client, request.hello(), respond);
    case v1::Request::kRemoveName:
      return RemoveName(client, request.remove_name(), respond);
    case v1::Request::kHealth:
      return Health(client, request.health(), respond);
    case v1::Request::kListDevices:
      *reply.mutable_devices() = devices_.Describe();
      break;
    case v1::Request::kListNames:
      *reply.mutable_names() = names_.List(client.admin() ? nullptr : &client.tenant());
      break;
    case v1::Request::kListClients:
      *reply.mutable_clients() = ListClients(client);
      break;
    case v1::Request::kTrace:
      if (!client.trace)
        client.trace = TRY(workers_.traces().Start(client.admin() ? nullptr : &client.tenant()));
      *reply.mutable_trace() = Traces::Take(*client.trace);
      break;
    case v1::Request::kStats:
      if (!client.admin()) return Fail(Code::kPermissionDenied, "statistics need admin.sock");
      *reply.mutable_stats() = Stats();
      break;
    default:
      return RouteHolding(client, request, std::move(file), respond);
  }
  respond.Send(reply);
  return {};
}

Status Broker::RouteHolding(Client& client, const v1::Request& request, SharedFd file,
                            Responder& respond) {
  if (client.observer()) return Fail(Code::kFailedPrecondition, "an observer cannot hold anything");
  if (client.ended() && !request.has_release())
    return Fail(Code::kCancelled, "the client has ended");
  switch (request.request_case()) {
    case v1::Request::kAllocate:
      return Allocate(client, request.allocate(), respond, true);
    case v1::Request::kRegisterMemory:
      return Register(client, request.register_memory(), std::move(file), respond);
    case v1::Request::kCreateQueue:
      return CreateQueue(client, request.create_queue(), respond, true);
    case v1::Request::kCreateTimeline:
      return CreateTimeline(client, request.create_timeline(), respond);
    case v1::Request::kCreateProgram:
      return CreateProgram(client, request.create_program(), respond);
    case v1::Request::kBuildProgram:
      return BuildProgram(client, request.build_program(), respond);
    case v1::Request::kFindKernel:
      return FindKernel(client, request.find_kernel(), respond);
    case v1::Request::kMap:
      return Map(client, request.map(), respond);
    case v1::Request::kExportToken:
      return Export(client, request.export_token(), respond);
    case v1::Request::kOpen:
      return Open(client, request.open(), respond);
    case v1::Request::kPublish:
      return Publish(client, request.publish(), respond)
          .In(Cat("cannot publish ", Quote(request.publish().name())));
    case v1::Request::kOpenName:
      return OpenName(client, request.open_name(), respond);
    case v1::Request::kRelease:
      TRY(client.CheckHeld(Handle{request.release().handle()}));
      if (std::max(request.release().fences_size(), request.release().signals_size()) >
          static_cast<int>(limits::kQueuesPerClient)) {
        return Fail(Code::kInvalidArgument, "a release has at most one fence for each queue");
      }
      client.Release(request.release(), respond.Later());
      return {};
    case v1::Request::kGoodbye:
      client.Goodbye(request.goodbye(), respond.Later());
      return {};
    default:
      return Fail(Code::kUnimplemented, "this daemon knows no such request");
  }
}

Status Broker::Hello(Client& client, const v1::HelloRequest& request, Responder& respond) {
  if (request.protocol_version() != kProtocolVersion) {
    return Fail(Code::kFailedPrecondition, "the client speaks protocol version ",
                request.protocol_version(), " and the daemon (acceld " ACCELD_VERSION ") version ",
                kProtocolVersion, ": use the libacceld that came with the daemon");
  }
  posix::Fd notices = TRY(client.Greet(request));
  respond.Send({}, {Share(std::move(notices))});
  return {};
}

}  // namespace acceld::broker
