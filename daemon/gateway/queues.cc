// Timelines, queues, recording and pools.
#include <poll.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "daemon/gateway/commands.h"
#include "daemon/gateway/operations.h"

namespace acceld::gateway {
namespace {

Result<Timeline> FindTimeline(const Session& session, uint32_t handle) {
  return *TRY(session.Find<Timeline>(handle));
}

Result<std::shared_ptr<const BatchQueue>> FindQueue(const Session& session, uint32_t handle) {
  return session.Find<BatchQueue>(handle);
}

Result<v1::Empty> Await(const Watch& watch, const Call& call) {
  while (!watch.check()) TRY(AwaitReady(watch.fd(), POLLIN, call.patience()));
  return v1::Empty();
}

// The places in a queue that a batch takes, or all of them if updates make it longer than that.
Result<uint32_t> RoomFor(const Session& session, const v1::SubmitRequest& request) {
  uint64_t room = 0;
  // Only an executable's first launch carries its updates.
  std::unordered_map<uint32_t, uint64_t> updates;
  for (const v1::Command& command : request.commands()) {
    const Room needed = RoomOf(session, command);
    room += needed.own;
    if (needed.updates != 0) updates[command.launch().executable()] = needed.updates;
  }
  if (room > limits::kCommandsPerQueue) {
    return Fail(Code::kInvalidArgument, "a batch of ", room, " commands",
                std::cmp_equal(room, request.commands_size()) ? "" : ", counting arguments,",
                " is over the limit of ", limits::kCommandsPerQueue);
  }
  for (const auto& [executable, more] : updates) room += more;
  return static_cast<uint32_t>(std::min<uint64_t>(room, limits::kCommandsPerQueue));
}

// Takes the queue's turn at a moment when the batch can go in. Nobody waits for room with the turn.
Result<Lock> AwaitTurn(Caller caller, const BatchQueue& target, const v1::SubmitRequest& request) {
  const Patience patience = caller.call.patience();
  while (true) {
    Lock turn = TRY(Acquire(*target.turn, patience));
    const uint32_t room = TRY(RoomFor(caller.session, request));
    if (target.recording) return turn;
    const Status reserved = Caught([&] {
      target.queue.reserve(room, Duration::zero());
      return Status();
    });
    if (reserved.ok()) return turn;
    if (reserved.code() != Code::kDeadlineExceeded) return reserved;
    turn.unlock();
    TRY(WaitInTurns(patience, [&](Timeout timeout) { target.queue.reserve(room, timeout); }));
  }
}

Status RecordAll(Caller caller, const BatchQueue& target, const v1::SubmitRequest& request) {
  // libacceld refuses this, and it should do so before anything is recorded.
  if (request.synchronize()) target.queue.synchronize(Duration::zero());
  const Lock lock = TRY(caller.session.LockGraphs(caller.call));
  return ForEach("commands", request.commands(), [&](const v1::Command& command) {
    return Record(caller.session, command, target);
  });
}

}  // namespace

Result<v1::Object> CreateTimeline(Caller caller, const v1::CreateTimelineRequest& request) {
  return Keep(caller, caller.session.client().timeline(request.initial_value()));
}

Result<v1::Empty> Signal(Caller caller, const v1::Point& request) {
  TRY(FindTimeline(caller.session, request.handle())).signal(request.value());
  return v1::Empty();
}

Result<v1::Empty> Wait(Caller caller, const v1::Point& request) {
  const Timeline timeline = TRY(FindTimeline(caller.session, request.handle()));
  return Await(timeline.watch(request.value()), caller.call);
}

Result<v1::Point> QueryTimeline(Caller caller, const v1::Handle& request) {
  v1::Point point;
  point.set_handle(request.handle());
  point.set_value(TRY(FindTimeline(caller.session, request.handle())).value());
  return point;
}

Result<v1::Object> CreateQueue(Caller caller, const v1::CreateQueueRequest& request) {
  return Keep(caller, BatchQueue{caller.session.client().queue(request.device())});
}

Result<v1::Empty> Submit(Caller caller, const v1::SubmitRequest& request) {
  const std::shared_ptr<const BatchQueue> target = TRY(FindQueue(caller.session, request.queue()));
  const Queue& queue = target->queue;
  Lock turn = TRY(AwaitTurn(caller, *target, request));
  if (target->recording) {
    TRY(RecordAll(caller, *target, request));
    return v1::Empty();
  }
  TRY(ForEach("commands", request.commands(),
              [&](const v1::Command& command) { return Enqueue(caller.session, command, queue); }));
  if (!request.synchronize()) return v1::Empty();
  const Watch watch = queue.watch();
  turn.unlock();
  return Await(watch, caller.call);
}

Result<v1::Empty> Synchronize(Caller caller, const v1::Handle& request) {
  const std::shared_ptr<const BatchQueue> target = TRY(FindQueue(caller.session, request.handle()));
  return Await(target->queue.watch(), caller.call);
}

Result<v1::QueueState> QueryQueue(Caller caller, const v1::Handle& request) {
  v1::QueueState state;
  state.set_idle(TRY(FindQueue(caller.session, request.handle()))->queue.query());
  return state;
}

Result<v1::Empty> BeginRecording(Caller caller, const v1::BeginRecordingRequest& request) {
  const std::shared_ptr<const BatchQueue> target = TRY(FindQueue(caller.session, request.queue()));
  auto graph = TRY(caller.session.Find<HeldGraph>(request.graph()));
  const Lock turn = TRY(Acquire(*target->turn, caller.call.patience()));
  target->queue.begin_recording(graph->graph);
  target->recording = std::move(graph);
  return v1::Empty();
}

Result<v1::Empty> EndRecording(Caller caller, const v1::Handle& request) {
  const std::shared_ptr<const BatchQueue> target = TRY(FindQueue(caller.session, request.handle()));
  // Before the turn, since closing a graph may wait for the broker.
  std::shared_ptr<const HeldGraph> graph;
  const Lock turn = TRY(Acquire(*target->turn, caller.call.patience()));
  target->queue.end_recording();
  graph.swap(target->recording);
  return v1::Empty();
}

Result<v1::NodeNumber> LastRecorded(Caller caller, const v1::Handle& request) {
  v1::NodeNumber number;
  number.set_node(TRY(FindQueue(caller.session, request.handle()))->queue.last_recorded());
  return number;
}

Result<v1::Handle> CreatePool(Caller caller, const v1::CreatePoolRequest& request) {
  const std::shared_ptr<const BatchQueue> owner = TRY(FindQueue(caller.session, request.queue()));
  return KeepUndescribed(caller, owner->queue.pool(request.capacity()), owner);
}

Result<v1::View> AllocateScratch(Caller caller, const v1::AllocateScratchRequest& request) {
  const auto pool = TRY(caller.session.Find<Pool>(request.pool()));
  v1::View view;
  view.set_handle(TRY(caller.session.Keep(pool->allocate(request.size()), caller.call, pool)));
  view.set_size(request.size());
  return view;
}

}  // namespace acceld::gateway
