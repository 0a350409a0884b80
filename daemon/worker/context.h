// What every part of a worker shares.
#pragma once

#include <cstdlib>
#include <optional>

#include "daemon/common/counters.h"
#include "daemon/common/log.h"
#include "daemon/common/offload.h"
#include "daemon/worker/devices.h"
#include "daemon/worker/scheduler.h"

namespace acceld::worker {

// A step that the ring thread does not wait for: not asked for, under way, or over.
template <typename T>
struct Pending {
  bool started = false;
  std::optional<Result<T>> result;
};

// Ends a worker that cannot go on. The broker fails its queues, and starts another when needed.
[[noreturn]] inline void GiveUp(const Status& reason) {
  Log(Level::kError, "giving up: ", reason.message());
  std::_Exit(EXIT_FAILURE);
}

// A backend's way of saying that this process has lost the driver.
inline void GiveUpIfDriverLost(const Status& status) {
  if (status.code() == Code::kAborted) GiveUp(status);
}

struct Context {
  // Runs `work(device)` off the ring thread, then `done(result)` on it. Queues that have stalled
  // then look again.
  template <typename Work, typename Done>
  void OnDevice(DeviceIndex index, Work work, Done done) {
    using Outcome = std::invoke_result_t<Work, backend::Device&>;
    offload.Run([this, index,
                 work = std::move(work)]() -> Outcome { return work(*TRY(devices.Open(index))); },
                [this, done = std::move(done)](Outcome outcome) mutable {
                  const Status status = outcome.status();
                  done(std::move(outcome));
                  GiveUpIfDriverLost(status);
                  scheduler.WakeStalled();
                });
  }

  // Starts such work as `step`, unless it has been started. `owner` keeps `step` alive meanwhile.
  template <typename T, typename Work>
  void Start(Pending<T>& step, std::shared_ptr<void> owner, DeviceIndex index, Work work) {
    if (std::exchange(step.started, true)) return;
    OnDevice(index, std::move(work), [&step, owner = std::move(owner)](Result<T> result) {
      step.result.emplace(std::move(result));
    });
  }

  EventLoop& loop;
  Offload& offload;
  Devices& devices;
  Scheduler& scheduler;
  WorkerCounters& counters;
};

}  // namespace acceld::worker
