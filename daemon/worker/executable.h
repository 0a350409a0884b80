// A finalized graph, and the order and the bindings of its launches.
//
// It names buffers and timelines by handle and keeps none of them, so between launches it stands in
// the way of no release.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <memory>
#include <optional>
#include <vector>

#include "daemon/graph/description.h"
#include "daemon/graph/schedule.h"
#include "daemon/worker/native_segment.h"

namespace acceld::worker {

class Executable : public std::enable_shared_from_this<Executable> {
 public:
  // What finalization has worked out.
  struct Parts {
    graph::Description description;
    std::vector<graph::Site> sites;         // By node.
    std::vector<backend::Device*> devices;  // By DeviceIndex: those of the native sites.
    absl::flat_hash_set<std::shared_ptr<Module>> modules;

    // Fills in the rest, in linear time, on any thread.
    void Partition(DeviceIndex first_host);

    std::optional<graph::Schedule> schedule;
    // By segment. Null where a graph of the device's own would gain nothing.
    std::vector<std::unique_ptr<NativeSegment>> natives;
    std::vector<uint32_t> step_of;  // By node, its place in its segment.
  };

  Executable(Context& context, std::unique_ptr<Parts> parts);
  // Frees what it has off the ring thread.
  ~Executable();

  const graph::Description& description() const { return parts_->description; }
  graph::Site site(uint32_t node) const { return parts_->sites[node]; }
  bool has_kernels() const { return !parts_->modules.empty(); }

  const graph::Schedule& schedule() const { return *parts_->schedule; }
  NativeSegment* native(uint32_t segment) const { return parts_->natives[segment].get(); }
  // Another with no native segments, under which each node can be timed.
  const graph::Schedule& StepwiseSchedule();

  // Whether the launch with this ticket, or an update before it, may go ahead. Fails if it never
  // may. Stalled queues are woken when the answer changes.
  Result<bool> IsTurnOf(uint64_t ticket) const;

  // These two need their turn.
  Status Update(uint64_t node, shm::WireSpan replacement);
  Status BeginLaunch(shm::WireSpan followers);
  // A launch that has failed is the last.
  void EndLaunch(bool failed);

  // The launch will not begin, so nor will any later one, and the timelines that they signal fail.
  void Forfeit(uint64_t ticket, shm::Failure failure, Bindings& bindings);

  uint64_t launches_begun() const { return next_ticket_; }

  // The node's command in the latest launch. It lasts until the next call.
  shm::WireSpan Bound(uint32_t node);
  // The buffer and the offset in it that a handle stands for in the latest launch.
  std::pair<Handle, uint64_t> Resolve(Handle handle) const {
    const std::optional<uint32_t> slot = shm::SlotOf(handle);
    return slot ? views_[*slot] : std::pair(handle, uint64_t{0});
  }

 private:
  // A timeline's shift at one launch.
  struct Shift {
    uint64_t ticket = 0;
    uint64_t amount = 0;
  };

  Context& context_;
  std::unique_ptr<Parts> parts_;
  std::optional<graph::Schedule> stepwise_;

  uint64_t next_ticket_ = 0;
  uint64_t first_lost_ticket_ = UINT64_MAX;
  bool running_ = false;
  bool forfeited_ = false;
  std::vector<std::pair<Handle, uint64_t>> views_;  // By slot.
  std::vector<Shift> shifts_;                       // By timeline.
  std::vector<shm::WireCommand> bound_;
};

}  // namespace acceld::worker
