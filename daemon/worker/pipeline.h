// One queue's work between the ring and its completion. It keeps the work in order across the
// streams of several devices, and ends commands and signals timelines as the work completes.
#pragma once

#include <absl/container/inlined_vector.h>

#include <deque>
#include <map>
#include <memory>

#include "daemon/worker/bindings.h"
#include "proto/shm/ring.h"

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

class Pipeline {
 public:
  // `owner` holds this, and is kept alive and woken by work on other threads.
  Pipeline(Context& context, Runnable& owner, shm::RingConsumer& ring, Lane first);
  // Needs drained().
  ~Pipeline();

  // Of the current lane.
  DeviceIndex device() const { return lane_->device; }

  // The device's lane, once it exists and all work on any other has completed; until then null.
  Result<Lane*> Enter(DeviceIndex device) {
    if (lane_->device == device) [[likely]]
      return lane_;
    return Switch(device);
  }

  // Counts work that has just been given to the lane.
  void Issued(uint64_t bytes) {
    open_.bytes += bytes;
    bytes_in_flight_ += bytes;
  }

  // Keeps a binding until the work issued so far has completed.
  void Hold(const BindingPtr& binding) {
    const size_t count = open_.held.size();
    for (size_t back = 1; back <= 2 && back <= count; ++back) {
      if (open_.held[count - back] == binding) return;
    }
    open_.held.push_back(binding);
  }

  // Everything up to this command has been issued.
  void Reached(uint64_t sequence) { open_.last = sequence; }

  // Signals once the work so far has completed.
  void Signal(const BindingPtr& timeline, uint64_t value);

  // Starts the work so far, and retires what has completed. Returns what that cost, as a turn does.
  uint64_t Advance() {
    if (!drained()) return Flush();
    ring_.End(closed_ = open_.last, false);
    return 0;
  }

  // Enough is in flight to keep the device busy, and more would make other queues wait.
  bool full() const { return bytes_in_flight_ >= 2 * lane_->piece_bytes || batches_.size() >= 256; }
  bool drained() const { return bytes_in_flight_ == 0 && batches_.empty(); }

  // Whether work in flight does, between turns.
  bool Uses(const Import& buffer) const;

  // Has the owner woken when the oldest work completes.
  void WakeOnProgress();

  // Holds `latch` until the streams have been destroyed.
  void HoldUntilClosed(Latch latch) { closed_latch_ = std::move(latch); }

 private:
  struct Batch {
    uint64_t last = 0;  // The last command that ends with it.
    uint64_t mark = 0;
    uint64_t bytes = 0;
    shm::Timeline* timeline = nullptr;
    uint64_t value = 0;
    absl::InlinedVector<BindingPtr, 4> held;
  };

  Result<Lane*> Switch(DeviceIndex device);
  uint64_t Flush();
  void Retire(Batch& batch);
  template <typename T>
  T Survive(Result<T> result);

  Context& context_;
  Runnable& owner_;
  shm::RingConsumer& ring_;
  std::map<DeviceIndex, Pending<Lane>> lanes_;
  Lane* lane_;
  Batch open_;
  uint64_t closed_ = 0;  // open_.last when the last batch was closed.
  std::deque<Batch> batches_;
  uint64_t bytes_in_flight_ = 0;
  bool awaiting_ = false;
  Latch closed_latch_;
};

}  // namespace acceld::worker
