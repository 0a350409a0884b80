// One client in a worker: its queues, programs and bindings, and how they end.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <list>
#include <memory>
#include <span>

#include "daemon/worker/delivery.h"
#include "daemon/worker/executor.h"
#include "daemon/worker/finalizer.h"

namespace acceld::worker {

struct Fence {
  Handle queue;
  uint64_t sequence;
};

class Session final : public Executor::Owner, public std::enable_shared_from_this<Session> {
 public:
  // `ask` requests a handle's binding from the broker.
  Session(Context& context, absl::AnyInvocable<void(Handle)> ask)
      : context_(context), bindings_(std::move(ask)) {}

  Status AddQueue(Handle handle, Executor::RingParts ring, Lane lane,
                  std::optional<Duration> kernel_limit, uint32_t pid);

  // Each makes what `handle` then stands for, out of the client's memfd.
  using Done = absl::AnyInvocable<void(const Status&)>;
  void LoadModule(Handle handle, DeviceIndex device, posix::Fd file, Done done);
  void Finalize(Handle handle, std::vector<DeviceIndex> devices, posix::Fd file, Done done);

  // Does a copy that belongs to no queue. The broker ends no session that has one under way.
  void Deliver(const shm::Operands& copy, Done done);

  // Holds `latch` until the fences have passed.
  void Await(std::span<const Fence> fences, const Latch& latch);

  // Holds `latch` until the commands that have begun, and that use the buffer, have ended.
  void HoldWhileUsing(const Import& buffer, const Latch& latch);

  // Lets go of a buffer, timeline or queue once the fences have passed. Holds `done` until then.
  void Release(Handle handle, std::span<const Fence> fences, Latch done);

  // Holds `done` until nothing of the client's is left. In an orderly end the queues first run
  // until all are empty or blocked.
  void End(bool orderly, Latch done);

  void WakeBlocked();

  Bindings& bindings() override { return bindings_; }
  Status WatchTimeline(Binding& timeline) override;
  void OnIdle() override;

 private:
  void LetGo(Handle handle, Latch done);
  void Finish();

  Context& context_;
  Bindings bindings_;
  absl::flat_hash_map<Handle, std::shared_ptr<Executor>> queues_;
  absl::flat_hash_map<Handle, std::shared_ptr<Finalizer>> finalizers_;
  std::list<std::shared_ptr<Delivery>> deliveries_;
  Latch ending_;
  bool ended_ = false;
};

}  // namespace acceld::worker
