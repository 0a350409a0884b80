// What a gRPC client can do, as service.proto describes it. libacceld's failures pass through as
// exceptions, which the server turns into statuses.
#pragma once

#include <acceld/acceld.hpp>

#include "acceld/v1/service.pb.h"
#include "daemon/gateway/caught.h"
#include "daemon/gateway/session.h"

namespace acceld::gateway {

// A call, and the client that made it.
struct Caller {
  Session& session;
  Call& call;
};

// Gives a buffer, timeline, queue or module a handle, and describes it.
Result<v1::Object> Keep(Caller caller, Object object);

// Gives anything else a handle. `parent` is as for Session::Keep.
Result<v1::Handle> KeepUndescribed(Caller caller, Object object,
                                   std::shared_ptr<const void> parent = {});

// Does `action` for each of a request's `field`, up to the first failure, which it names.
template <typename Items, typename Action>
Status ForEach(const char* field, const Items& items, const Action& action) {
  for (int index = 0; index < items.size(); ++index) {
    const Status status = Caught([&] { return action(items[index]); });
    if (!status.ok()) return status.In(Cat(field, "[", index, "]"));
  }
  return {};
}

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
// Replies with a stream of Chunks.
Status WriteChunks(Call& call, std::string_view bytes);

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
Result<v1::Empty> BeginRecording(Caller caller, const v1::BeginRecordingRequest& request);
Result<v1::Empty> EndRecording(Caller caller, const v1::Handle& request);
Result<v1::NodeNumber> LastRecorded(Caller caller, const v1::Handle& request);

// modules.cc
Status LoadModule(Caller caller);
Result<v1::Handle> FindKernel(Caller caller, const v1::FindKernelRequest& request);
Result<v1::Handle> CombineKernels(Caller caller, const v1::CombineKernelsRequest& request);

// graphs.cc
Result<v1::Handle> CreateGraph(Caller caller, const v1::Empty& request);
Result<v1::EditGraphReply> EditGraph(Caller caller, const v1::EditGraphRequest& request);
Result<v1::NodeNumber> NodeIn(Caller caller, const v1::NodeInRequest& request);
Status ExportDot(Caller caller);
Result<v1::Handle> Finalize(Caller caller, const v1::FinalizeRequest& request);
Result<v1::Empty> UpdateExecutable(Caller caller, const v1::UpdateExecutableRequest& request);

}  // namespace acceld::gateway
