// A segment of an executable as a graph of the device's own. Before each launch it brings that
// graph up to date, at a cost that grows with its buffers and with what has changed. Only an update
// to another buffer has it look at all of its nodes.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "daemon/graph/description.h"
#include "daemon/worker/lowering.h"
#include "daemon/worker/pipeline.h"

namespace acceld::worker {

class NativeSegment {
 public:
  enum class State : uint8_t {
    kWaiting,  // For another thread or the broker, which then wakes stalled queues.
    kWorking,  // Ask again.
    kReady,
    kUnfit,  // This time the nodes must run one by one, which also tells what is wrong with one.
  };

  // Its steps are `nodes`, and `before` has their edges. What it refers to outlives it.
  NativeSegment(const graph::Description& description, std::span<const uint32_t> nodes,
                graph::Lists before, DeviceIndex index, backend::Device& device);

  // Nothing stops a device's graph or lets other queues in, so it copies no more than a queue may
  // have in flight.
  static uint64_t MostTraffic(const backend::Device& device) { return 2 * device.piece_bytes(); }

  // Whether it cannot be prepared before a launch has bound its slots.
  bool names_slots() const;

  // The step's node has other operands now, and perhaps names other handles.
  void NoteUpdate(uint32_t step, bool other_handles);

  // Does a bounded part of what is needed. `executable` is its owner.
  State Prepare(Context& context, Executable& executable, Bindings& bindings);

  // Needs kReady just before.
  Status Issue(Context& context, Pipeline& pipeline, backend::Stream& stream);

 private:
  // A buffer, slot or module that steps name.
  struct Use {
    bool written = false;
    std::vector<uint32_t> steps;
    // What it stood for when they were last looked at: an import's serial, and an offset.
    std::pair<uint64_t, uint64_t> place{};
  };
  struct Step {
    bool stale = false;
    uint8_t kind = 0;  // The index of its backend::Work.
    Lowered::Tally tally{};
    uint64_t traffic = 0;
  };

  void ListUses();
  void MarkStale(uint32_t step);
  void StartOver();
  State CheckUses(const Executable& executable, Bindings& bindings);
  State RenewSteps(Context& context, Executable& executable, Bindings& bindings);
  void Build(Context& context, Executable& executable);

  const graph::Description& description_;
  std::span<const uint32_t> nodes_;
  graph::Lists before_;
  DeviceIndex index_;
  backend::Device& device_;
  uint32_t kernels_ = 0;

  std::vector<Step> steps_;
  std::vector<uint32_t> stale_;
  absl::flat_hash_map<Handle, Use> uses_;
  bool uses_outdated_ = false;
  std::vector<const BindingPtr*> bindings_;  // Of the uses, borrowed within one turn.
  std::optional<uint64_t> checked_for_;      // A number of launches begun.
  std::map<std::pair<DeviceIndex, Path>, uint64_t> totals_;
  uint64_t traffic_ = 0;

  // Steps are renewed in the graph if there is one, and otherwise in the draft of it.
  std::unique_ptr<backend::Graph> graph_;
  std::vector<backend::Step> draft_;
  bool building_ = false;
  bool refused_ = false;
};

}  // namespace acceld::worker
