// One launch of an executable at a time, for a queue: it starts each segment once those before it
// have completed, on a strand of the segment's device.
//
// After a failure the segments that depend on it are skipped, and their signals fail. The others
// still run, but a wait is cancelled once nothing else can.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/worker/executable.h"
#include "daemon/worker/fault.h"
#include "daemon/worker/strand.h"

namespace acceld::worker {

class Replay {
 public:
  Replay(Context& context, Driver& driver) : context_(context), driver_(driver) {}

  // Its launch has begun.
  void Start(std::shared_ptr<Executable> executable);

  // Returns its cost, as Runnable's does.
  uint64_t TakeTurn(Bindings& bindings);
  bool finished() const { return unfinished_ == 0; }
  // Needs finished(). Ends the launch, and returns why it failed if it did.
  std::optional<Fault> Finish();

  // Makes the launch fail. The first fault stands.
  void Fail(Fault fault);

  // For a queue that is closed: starts nothing more. Returns its cost, as a turn does.
  uint64_t Drain();

  // Whether a wait is pending, and whether nothing else is.
  bool waits() const { return !waits_.empty(); }
  bool only_waits() const { return waits() && running_ == 0 && settling_.empty() && !fault_; }

  // Calls `visit(timeline, value)` with the lowest value that is waited for on each.
  template <typename Visit>
  void ForEachWait(const Visit& visit) const {
    for (const auto& [timeline, values] : waits_) visit(timeline, values.begin()->first);
  }

  template <typename Visit>
  void ForEachStrand(const Visit& visit) {
    for (auto& [device, group] : groups_) {
      for (Branch& branch : group.branches) visit(branch.strand);
    }
  }

 private:
  struct Branch {
    Branch(Context& context, Driver& driver, DeviceIndex device)
        : strand(context, driver, device) {}

    Strand strand;
    std::optional<uint32_t> segment;
    NativeSegment* native = nullptr;
    std::span<const uint32_t> unissued;
    absl::flat_hash_set<uint32_t> lost;  // Nodes of the segment that have failed or been skipped.
  };
  // Of one device.
  struct Group {
    std::deque<Branch> branches;
    std::deque<uint32_t> ready;
  };

  uint32_t FirstNode(uint32_t segment) const { return schedule_->members[segment].front(); }
  void MakeReady(uint32_t segment);
  void Complete(uint32_t segment);
  void FailSegment(uint32_t segment, Fault fault);

  uint64_t Settle(Bindings& bindings);
  Result<uint64_t> SettleOne(uint32_t segment, Bindings& bindings);
  uint64_t CheckWaits(Bindings& bindings);

  uint64_t Serve(DeviceIndex device, Group& group, Bindings& bindings);
  uint64_t Drive(DeviceIndex device, Branch& branch, Bindings& bindings);
  Result<uint64_t> IssueNative(DeviceIndex device, Branch& branch, Bindings& bindings);
  Result<uint64_t> IssueNode(Branch& branch, Bindings& bindings);

  Context& context_;
  Driver& driver_;
  std::shared_ptr<Executable> executable_;
  const graph::Schedule* schedule_ = nullptr;
  std::map<DeviceIndex, Group> groups_;

  struct Progress {
    uint32_t completed_before = 0;
    bool failed = false;
  };
  std::vector<Progress> segments_;
  uint32_t unfinished_ = 0;
  uint32_t running_ = 0;           // On a branch, or ready for one.
  std::deque<uint32_t> settling_;  // Ready, and in need of no device.
  std::map<Handle, std::multimap<uint64_t, uint32_t>> waits_;
  std::optional<Fault> fault_;
};

}  // namespace acceld::worker
