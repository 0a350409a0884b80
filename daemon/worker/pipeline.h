// Work between its issue and its completion. It keeps the work in order across the streams of
// several devices, keeps what the work uses, and signals timelines as it completes.
#pragma once

#include <absl/container/inlined_vector.h>

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "daemon/worker/bindings.h"

namespace acceld::worker {

// A stream on one device.
struct Lane {
  DeviceIndex device;
  std::unique_ptr<backend::Stream> stream;
  uint64_t piece_bytes;

  // Blocks.
  static Result<Lane> Open(DeviceIndex index, backend::Device& device) {
    return Lane{index, TRY(device.CreateStream()), device.piece_bytes()};
  }
};

// The queue that pipelines work for. It holds them, and work on other threads keeps it alive.
class Driver : public Runnable {
 public:
  // How long a kernel may run, if there is a limit, and whose limit that is.
  struct KernelLimit {
    Duration time;
    bool after_end;
  };
  std::optional<KernelLimit> kernel_limit;

  // The client's and the queue's, for traces.
  uint32_t pid = 0;
  Handle handle{};

  // Each pipeline holds it until its streams have been destroyed.
  Latch closing;
};

class Pipeline {
 public:
  Pipeline(Context& context, Driver& driver)
      : context_(context), driver_(driver), serial_(++context.last_serial) {}
  Pipeline(const Pipeline&) = delete;
  // Needs drained().
  ~Pipeline();

  // Saves the first Enter the wait.
  void Adopt(Lane lane);

  // The device's lane, once it exists and all work on any other has completed; until then null.
  Result<Lane*> Enter(DeviceIndex device) {
    if (lane_ != nullptr && lane_->device == device) [[likely]]
      return lane_;
    return Switch(device);
  }
  // Whether the lane last entered is the CPU's.
  bool on_host() const { return lane_ != nullptr && context_.devices.is_host(lane_->device); }

  // Counts work that is being given to the lane, by its bytes. `what` names it in traces.
  void Issue(std::string_view what, uint64_t bytes) {
    issued_ += bytes;
    if (context_.tracing()) [[unlikely]]
      Trace(what, bytes);
  }
  // The same for kernels. `what` names them for people, and lasts until they have completed.
  void IssueKernels(const std::string& what, uint32_t count);

  // What traces put before the names of the work from now on. It lasts until the next call.
  void set_label(std::string_view label) { label_ = label; }

  // Totals of that count. Work has completed once retired() has come to what issued() was after it.
  uint64_t issued() const { return issued_; }
  uint64_t retired() const { return retired_; }

  // Keeps a binding until the work issued so far has completed.
  void Hold(const BindingPtr& binding) {
    const size_t count = open_.held.size();
    for (size_t back = 1; back <= 2 && back <= count; ++back) {
      if (open_.held[count - back] == binding) return;
    }
    open_.held.push_back(binding);
  }
  void HoldLatch(Latch latch);

  // Everything up to this command has been issued.
  void Reached(uint64_t sequence) { open_.last = sequence; }
  // The last such command that has completed.
  uint64_t completed() const { return completed_; }

  // Signals once the work so far has completed.
  void Signal(const BindingPtr& timeline, uint64_t value);

  // Starts the work so far, and retires what has completed. Returns what that cost, as a turn does.
  uint64_t Advance() {
    if (!drained()) return Flush();
    completed_ = closed_.last = open_.last;
    return 0;
  }

  // Enough is in flight to keep the device busy, and more would make other queues wait. Or work is
  // being traced, and needs an Advance to itself.
  bool full() const {
    return issued_ - retired_ >= window_ || batches_.size() >= 256 || open_.activity;
  }
  bool drained() const { return issued_ == retired_ && batches_.empty(); }

  // Whether work in flight does, between turns.
  bool Uses(const Import& buffer) const;

  // Has the driver woken when the oldest work completes, or runs out of time.
  void WakeOnProgress();

 private:
  struct Batch {
    uint64_t last = 0;    // The last command that ends with it.
    uint64_t issued = 0;  // issued() at its end.
    uint64_t mark = 0;
    uint32_t kernels = 0;
    const std::string* title = nullptr;  // Of the first.
    shm::Timeline* timeline = nullptr;
    uint64_t value = 0;
    absl::InlinedVector<BindingPtr, 4> held;
    std::unique_ptr<Activity> activity;
  };

  Result<Lane*> Switch(DeviceIndex device);
  void Trace(std::string_view what, uint64_t bytes);
  uint64_t Flush();
  void Retire(Batch& batch);
  void EnforceKernelLimit();

  Context& context_;
  Driver& driver_;
  uint64_t serial_;
  std::string_view label_;
  int64_t last_traced_end_ns_ = 0;
  std::map<DeviceIndex, Pending<Lane>> lanes_;
  Lane* lane_ = nullptr;
  uint64_t window_ = UINT64_MAX;
  uint64_t issued_ = 0;
  uint64_t retired_ = 0;
  uint64_t completed_ = 0;
  Batch open_;
  struct {
    uint64_t last = 0;
    uint64_t issued = 0;
  } closed_;  // Where the last batch ended.
  std::deque<Batch> batches_;
  std::multimap<uint64_t, Latch> latches_;  // By issued().
  bool awaiting_ = false;
  // When the oldest kernels run out of time, and whether by the limit after an end.
  std::optional<std::pair<Deadline, bool>> due_;
  Undo limit_timer_;
};

}  // namespace acceld::worker
