#include <google/protobuf/arena.h>

#include "daemon/gateway/operations.h"
#include "daemon/gateway/services.h"

namespace acceld::gateway {
namespace {

using Handler = std::function<Status(Call&)>;

// Passes a request on to the broker, as a field of its Request, and a field of its Reply back.
template <typename Request, typename Pick>
Handler Forward(Observer& observer, Request* (v1::Request::*field)(), Pick pick) {
  return [&observer, field, pick](Call& call) -> Status {
    v1::Request request;
    *(request.*field)() = TRY(ReadRequest<Request>(call));
    call.WriteLast(std::invoke(pick, TRY(observer.Ask(request, call.patience()))));
    return {};
  };
}

Status Trace(Observer& observer, Call& call) {
  Observer::Connection connection = TRY(observer.TakeConnection(call.patience()));
  v1::Request request;
  while (TRY(call.Read(*request.mutable_trace(), limits::kRequestBytes))) {
    const v1::Reply reply = TRY(connection.Ask(request, call.patience()));
    TRY(call.Write(reply.trace()));
  }
  return {};
}

Handler OfClient(Sessions& sessions, std::function<Status(Caller)> serve) {
  return [&sessions, serve = std::move(serve)](Call& call) -> Status {
    const std::shared_ptr<Session> session = TRY(sessions.Of(call));
    return serve({*session, call});
  };
}

template <typename Reply, typename Request>
Handler OfClient(Sessions& sessions, Result<Reply> (*answer)(Caller, const Request&)) {
  return OfClient(sessions, [answer](Caller caller) -> Status {
    // A batch of nodes or commands is a great many small messages.
    google::protobuf::Arena arena;
    Request& request = *google::protobuf::Arena::CreateMessage<Request>(&arena);
    TRY(ReadFirst(caller.call, request, limits::kRequestBytes));
    caller.call.WriteLast(TRY(answer(caller, request)));
    return {};
  });
}

}  // namespace

Methods AcceldService(Observer& observer, Sessions& sessions) {
  using v1::Reply;
  using v1::Request;
  const auto nothing = [](const Reply&) { return v1::Empty(); };
  Methods methods = {
      {"ListDevices", Forward(observer, &Request::mutable_list_devices, &Reply::devices)},
      {"ListNames", Forward(observer, &Request::mutable_list_names, &Reply::names)},
      {"RemoveName", Forward(observer, &Request::mutable_remove_name, nothing)},
      {"ListClients", Forward(observer, &Request::mutable_list_clients, &Reply::clients)},
      {"GetHealth", Forward(observer, &Request::mutable_health, &Reply::health)},
      {"GetStats", Forward(observer, &Request::mutable_stats, &Reply::stats)},
      {"Trace", [&observer](Call& call) { return Trace(observer, call); }},
      {"Connect", [&sessions](Call& call) { return sessions.Connect(call); }},
      {"Disconnect", OfClient(sessions, Disconnect)},
      {"Allocate", OfClient(sessions, Allocate)},
      {"Read", OfClient(sessions, Read)},
      {"Write", OfClient(sessions, Write)},
      {"Release", OfClient(sessions, Release)},
      {"Export", OfClient(sessions, Export)},
      {"Open", OfClient(sessions, Open)},
      {"Publish", OfClient(sessions, Publish)},
      {"OpenName", OfClient(sessions, OpenName)},
      {"CreateTimeline", OfClient(sessions, CreateTimeline)},
      {"Signal", OfClient(sessions, Signal)},
      {"Wait", OfClient(sessions, Wait)},
      {"QueryTimeline", OfClient(sessions, QueryTimeline)},
      {"CreateQueue", OfClient(sessions, CreateQueue)},
      {"Submit", OfClient(sessions, Submit)},
      {"Synchronize", OfClient(sessions, Synchronize)},
      {"QueryQueue", OfClient(sessions, QueryQueue)},
      {"CreatePool", OfClient(sessions, CreatePool)},
      {"AllocateScratch", OfClient(sessions, AllocateScratch)},
      {"LoadModule", OfClient(sessions, LoadModule)},
      {"FindKernel", OfClient(sessions, FindKernel)},
      {"CombineKernels", OfClient(sessions, CombineKernels)},
      {"CreateGraph", OfClient(sessions, CreateGraph)},
      {"EditGraph", OfClient(sessions, EditGraph)},
      {"NodeIn", OfClient(sessions, NodeIn)},
      {"ExportDot", OfClient(sessions, ExportDot)},
      {"BeginRecording", OfClient(sessions, BeginRecording)},
      {"EndRecording", OfClient(sessions, EndRecording)},
      {"LastRecorded", OfClient(sessions, LastRecorded)},
      {"Finalize", OfClient(sessions, Finalize)},
      {"UpdateExecutable", OfClient(sessions, UpdateExecutable)},
  };
  for (Method& method : methods) method.path = Cat('/', kAcceldService, '/', method.path);
  return methods;
}

}  // namespace acceld::gateway
