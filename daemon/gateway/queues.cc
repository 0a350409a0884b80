// Timelines, queues and pools.
#include <poll.h>

#include "daemon/gateway/caught.h"
#include "daemon/gateway/operations.h"

namespace acceld::gateway {
namespace {

Result<Timeline> FindTimeline(const Session& session, uint32_t handle) {
  return *TRY(session.Find<Timeline>(handle, "timeline"));
}

Result<std::shared_ptr<const BatchQueue>> FindQueue(const Session& session, uint32_t handle) {
  return session.Find<BatchQueue>(handle, "queue");
}

Result<v1::Empty> Await(const Watch& watch, const Call& call) {
  while (!watch.check()) TRY(AwaitReady(watch.fd(), POLLIN, call.patience()));
  return v1::Empty();
}

Status Enqueue(const Session& session, const Queue& queue, const v1::Command& command) {
  switch (command.command_case()) {
    case v1::Command::kCopy: {
      const HeldView dst = TRY(FindView(session, command.copy().dst()));
      const HeldView src = TRY(FindView(session, command.copy().src()));
      queue.copy(dst.view, src.view);
      return {};
    }
    case v1::Command::kCopyStrided: {
      const v1::Command::CopyStrided& copy = command.copy_strided();
      const HeldView dst = TRY(FindView(session, copy.dst()));
      const HeldView src = TRY(FindView(session, copy.src()));
      queue.copy_strided(dst.view, src.view,
                         {copy.count(), copy.block(), copy.dst_stride(), copy.src_stride()});
      return {};
    }
    case v1::Command::kFill: {
      const uint32_t value = command.fill().value();
      if (value > UINT8_MAX) return Fail(Code::kInvalidArgument, value, " is not a byte's value");
      queue.fill(TRY(FindView(session, command.fill().dst())).view, static_cast<uint8_t>(value));
      return {};
    }
    case v1::Command::kWait:
      queue.wait(TRY(FindTimeline(session, command.wait().handle())), command.wait().value());
      return {};
    case v1::Command::kSignal:
      queue.signal(TRY(FindTimeline(session, command.signal().handle())), command.signal().value());
      return {};
    case v1::Command::COMMAND_NOT_SET:
      break;
  }
  return Fail(Code::kInvalidArgument, "it is empty, or of a kind that this daemon does not know");
}

Status EnqueueAll(const Session& session, const Queue& queue, const v1::SubmitRequest& request) {
  for (int index = 0; index < request.commands_size(); ++index) {
    const Status status = Caught([&] { return Enqueue(session, queue, request.commands(index)); });
    if (!status.ok()) return status.In(Cat("commands[", index, "]"));
  }
  return {};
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
  const auto count = static_cast<uint32_t>(request.commands_size());
  if (count > limits::kCommandsPerQueue) {
    return Fail(Code::kInvalidArgument, "a batch of ", count, " commands is over the limit of ",
                limits::kCommandsPerQueue);
  }
  std::unique_lock<std::mutex> turn;
  TRY(WaitInTurns(caller.call.patience(), [&](Timeout timeout) {
    queue.reserve(count, timeout);
    // Nobody sleeps under the lock. If another batch took the room first, this one starts over.
    std::unique_lock lock(*target->turn);
    queue.reserve(count, Duration::zero());
    turn = std::move(lock);
  }));
  TRY(EnqueueAll(caller.session, queue, request));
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

Result<v1::Handle> CreatePool(Caller caller, const v1::CreatePoolRequest& request) {
  const std::shared_ptr<const BatchQueue> owner = TRY(FindQueue(caller.session, request.queue()));
  const Pool pool = owner->queue.pool(request.capacity());
  v1::Handle reply;
  reply.set_handle(TRY(caller.session.Keep(pool, caller.call, owner)));
  return reply;
}

Result<v1::View> AllocateScratch(Caller caller, const v1::AllocateScratchRequest& request) {
  const auto pool = TRY(caller.session.Find<Pool>(request.pool(), "pool"));
  v1::View view;
  view.set_handle(TRY(caller.session.Keep(pool->allocate(request.size()), caller.call, pool)));
  view.set_size(request.size());
  return view;
}

}  // namespace acceld::gateway
