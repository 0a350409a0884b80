#include "daemon/worker/session.h"

#include <algorithm>

#include "daemon/worker/module.h"

namespace acceld::worker {
namespace {

Status ClientEnded() { return Fail(Code::kCancelled, "the client has ended"); }

}  // namespace

Status Session::AddQueue(Handle handle, Executor::RingParts ring, Lane lane,
                         std::optional<Duration> kernel_limit, uint32_t pid) {
  if (ended_) return ClientEnded();
  const auto queue = TRY(Executor::Start(context_, *this, std::move(ring), std::move(lane)));
  if (kernel_limit) queue->kernel_limit = {*kernel_limit, false};
  queue->pid = pid;
  queue->handle = handle;
  queues_[handle] = queue;
  return {};
}

void Session::LoadModule(Handle handle, DeviceIndex device, posix::Fd file, Done done) {
  Module::Load(context_, device, std::move(file),
               [self = shared_from_this(), handle,
                done = std::move(done)](Result<std::shared_ptr<Module>> module) mutable {
                 if (self->ended_) return done(ClientEnded());
                 if (module.ok()) self->bindings_.Add(handle).module = *module;
                 done(module.status());
               });
}

void Session::Finalize(Handle handle, std::vector<DeviceIndex> devices, posix::Fd file, Done done) {
  if (ended_) return done(ClientEnded());
  // Finish cancels it, so this outlives it.
  const auto finalizer =
      std::make_shared<Finalizer>(context_, bindings_,
                                  [this, handle, done = std::move(done)](
                                      Result<std::shared_ptr<Executable>> executable) mutable {
                                    if (executable.ok())
                                      bindings_.Add(handle).executable = *executable;
                                    finalizers_.erase(handle);
                                    done(executable.status());
                                  });
  finalizers_[handle] = finalizer;
  finalizer->Start(std::move(file), std::move(devices));
}

void Session::Deliver(const shm::Operands& copy, Done done) {
  const auto place = deliveries_.emplace(deliveries_.end());
  *place = std::make_shared<Delivery>(
      context_, bindings_, copy,
      [self = shared_from_this(), place, done = std::move(done)](const Status& status) mutable {
        self->deliveries_.erase(place);
        done(status);
      });
  context_.scheduler.Wake(**place);
}

void Session::Await(std::span<const Fence> fences, const Latch& latch) {
  for (const Fence& fence : fences) {
    const auto found = queues_.find(fence.queue);
    if (found != queues_.end()) found->second->HoldUntilEnded(fence.sequence, latch);
  }
}

void Session::HoldWhileUsing(const Import& buffer, const Latch& latch) {
  for (const auto& [handle, queue] : queues_) queue->HoldWhileUsing(buffer, latch);
  for (const auto& delivery : deliveries_) delivery->strand().HoldWhileUsing(buffer, latch);
}

void Session::Release(Handle handle, std::span<const Fence> fences, Latch done) {
  Await(fences, WhenReleased([self = shared_from_this(), handle, done = std::move(done)] {
          self->LetGo(handle, done);
        }));
}

void Session::LetGo(Handle handle, Latch done) {
  if (auto queue = queues_.extract(handle)) {
    queue.mapped()->Close(std::move(done));
    OnIdle();
    return;
  }
  bindings_.Release(handle,
                    WhenReleased([self = shared_from_this(), handle, done = std::move(done)] {
                      self->bindings_.Forget(handle);
                    }));
  // A queue that was waiting for the binding now finds it refused.
  context_.scheduler.WakeStalled();
  WakeBlocked();
}

void Session::End(bool orderly, Latch done) {
  // A client may die during its orderly end.
  ending_ = WhenReleased([earlier = std::move(ending_), done = std::move(done)] {});
  for (const auto& [handle, queue] : queues_) {
    if (queue->kernel_limit && queue->kernel_limit->time <= limits::kKernelGrace) continue;
    queue->kernel_limit = {limits::kKernelGrace, true};
    context_.scheduler.Wake(*queue);
  }
  if (orderly) {
    OnIdle();
  } else {
    Finish();
  }
}

void Session::OnIdle() {
  if (!ending_ || ended_) return;
  // One queue's wait may be for another's signal, so none is cancelled while any can still run.
  if (!std::all_of(queues_.begin(), queues_.end(), [](auto& q) { return q.second->AtRest(); })) {
    return;
  }
  bool cancelled = false;
  for (const auto& [handle, queue] : queues_) {
    if (!queue->blocked()) continue;
    queue->Fail({{shm::Cause::kClientEnded}});
    cancelled = true;
  }
  if (!cancelled) Finish();
}

void Session::Finish() {
  const std::shared_ptr<Session> self = shared_from_this();
  const Latch done = std::exchange(ending_, nullptr);
  ended_ = true;
  for (const auto& [handle, queue] : std::exchange(queues_, {})) queue->Close(done);
  for (const auto& [handle, finalizer] : std::exchange(finalizers_, {}))
    finalizer->Cancel(ClientEnded());
  bindings_.ReleaseAll(done);
}

void Session::WakeBlocked() {
  for (const auto& [handle, queue] : queues_) {
    if (queue->blocked()) context_.scheduler.Wake(*queue);
  }
}

Status Session::WatchTimeline(Binding& timeline) {
  if (timeline.doorbell_watch) return {};
  timeline.doorbell_watch = TRY(context_.loop.Watch(
      timeline.timeline->doorbell().fd(), EPOLLIN | EPOLLET, [weak = weak_from_this()](uint32_t) {
        if (const auto self = weak.lock()) self->WakeBlocked();
      }));
  return {};
}

}  // namespace acceld::worker
