// What a gRPC client can do, as service.proto describes it. libacceld's failures pass through as
// exceptions, which the server turns into statuses.
#pragma once

#include <acceld/acceld.hpp>

#include "acceld/v1/service.pb.h"
#include "daemon/gateway/session.h"

namespace acceld::gateway {

// A call, and the client that made it.
struct Caller {
  Session& session;
  Call& call;
};

// A view that keeps what it is a part of, which a plain view of a pool's memory does not.
struct HeldView {
  std::shared_ptr<const Object> whole;
  View view;
};

Result<HeldView> FindView(const Session& session, const v1::View& view);

// Gives a buffer, timeline or queue a handle, and describes it.
Result<v1::Object> Keep(Caller caller, Object object);

// Repeats a libacceld wait that nothing can interrupt in short turns, until it ends otherwise than
// by its timeout or patience runs out.
Status WaitInTurns(const Patience& patience, const std::function<void(Timeout)>& wait);

// objects.cc
Result<v1::Object> Allocate(Caller caller, const v1::AllocateRequest& request);
Result<v1::Empty> Release(Caller caller, const v1::Handle& request);
Result<v1::Empty> Disconnect(Caller caller, const v1::Empty& request);
Result<v1::Token> Export(Caller caller, const v1::ExportRequest& request);
Result<v1::Object> Open(Caller caller, const v1::OpenRequest& request);
Result<v1::Empty> Publish(Caller caller, const v1::PublishRequest& request);
Result<v1::Object> OpenName(Caller caller, const v1::OpenNameRequest& request);

// transfers.cc
Status Read(Caller caller);
Status Write(Caller caller);

// queues.cc
Result<v1::Object> CreateTimeline(Caller caller, const v1::CreateTimelineRequest& request);
Result<v1::Empty> Signal(Caller caller, const v1::Point& request);
Result<v1::Empty> Wait(Caller caller, const v1::Point& request);
Result<v1::Point> QueryTimeline(Caller caller, const v1::Handle& request);
Result<v1::Object> CreateQueue(Caller caller, const v1::CreateQueueRequest& request);
Result<v1::Empty> Submit(Caller caller, const v1::SubmitRequest& request);
Result<v1::Empty> Synchronize(Caller caller, const v1::Handle& request);
Result<v1::QueueState> QueryQueue(Caller caller, const v1::Handle& request);
Result<v1::Handle> CreatePool(Caller caller, const v1::CreatePoolRequest& request);
Result<v1::View> AllocateScratch(Caller caller, const v1::AllocateScratchRequest& request);

}  // namespace acceld::gateway
