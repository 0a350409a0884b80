// What every part of a worker shares.
#pragma once

#include <optional>

#include "daemon/common/activity_log.h"
#include "daemon/common/counters.h"
#include "daemon/common/offload.h"
#include "daemon/worker/devices.h"
#include "daemon/worker/give_up.h"
#include "daemon/worker/scheduler.h"

namespace acceld::worker {

// A step that the ring thread does not wait for: not asked for, under way, or over.
template <typename T>
struct Pending {
  bool started = false;
  std::optional<Result<T>> result;
};

class ScratchPool;

struct Context {
  // Runs `work(device)` off the ring thread, then `done(result)` on it. Queues that have stalled
  // then look again.
  template <typename Work, typename Done>
  void OnDevice(DeviceIndex index, Work work, Done done) {
    using Outcome = std::invoke_result_t<Work, backend::Device&>;
    offload.Run(
        [this, index, work = std::move(work)]() mutable -> Outcome {
          return work(*TRY(devices.Open(index)));
        },
        [this, done = std::move(done)](Outcome outcome) mutable {
          const Status status = outcome.status();
          done(std::move(outcome));
          GiveUpIfDriverLost(status);
          scheduler.WakeStalled();
        });
  }

  // The same for a caller that comes again until it is over: returns the step's value, or null
  // until then. `owner` holds `step`, and is kept alive meanwhile.
  template <typename T, typename Owner, typename Work>
  Result<T*> Reach(Pending<T>& step, Owner& owner, DeviceIndex index, Work work) {
    if (step.result) return step.result->ok() ? Result<T*>(&**step.result) : step.result->status();
    if (!std::exchange(step.started, true)) {
      OnDevice(index, std::move(work), [&step, kept = owner.shared_from_this()](Result<T> result) {
        step.result.emplace(std::move(result));
      });
    }
    return nullptr;
  }

  bool tracing() const { return activity.enabled.load(std::memory_order_relaxed); }

  EventLoop& loop;
  Offload& offload;
  Devices& devices;
  Scheduler& scheduler;
  WorkerCounters& counters;
  ActivityLog& activity;
  ScratchPool& scratch;
  uint64_t last_serial = 0;  // Of imports and of pipelines.
};

}  // namespace acceld::worker
