#include "daemon/worker/native_segment.h"

#include <algorithm>

#include "daemon/common/log.h"
#include "daemon/worker/executable.h"

namespace acceld::worker {
namespace {

using shm::Op;

constexpr size_t kStepsPerTurn = 256;

}  // namespace

NativeSegment::NativeSegment(const graph::Description& description, std::span<const uint32_t> nodes,
                             graph::Lists before, DeviceIndex index, backend::Device& device)
    : description_(description),
      nodes_(nodes),
      before_(std::move(before)),
      index_(index),
      device_(device),
      steps_(nodes.size()) {
  for (const uint32_t node : nodes)
    kernels_ += description.command(node).front().op == Op::kKernel ? 1 : 0;
  ListUses();
  StartOver();
}

bool NativeSegment::names_slots() const {
  return std::any_of(uses_.begin(), uses_.end(), [](auto& use) { return shm::SlotOf(use.first); });
}

void NativeSegment::ListUses() {
  for (auto& [handle, use] : uses_) use = {.place = use.place};
  for (uint32_t step = 0; step < nodes_.size(); ++step) {
    const auto note = [&](Handle handle, bool written) {
      Use& use = uses_[handle];
      use.written |= written;
      use.steps.push_back(step);
    };
    shm::ForEachHandle(description_.command(nodes_[step]), note);
  }
  absl::erase_if(uses_, [](const auto& use) { return use.second.steps.empty(); });
}

void NativeSegment::NoteUpdate(uint32_t step, bool other_handles) {
  uses_outdated_ |= other_handles;
  MarkStale(step);
}

void NativeSegment::MarkStale(uint32_t step) {
  if (!std::exchange(steps_[step].stale, true)) stale_.push_back(step);
}

void NativeSegment::StartOver() {
  draft_.resize(nodes_.size());
  for (uint32_t step = nodes_.size(); step-- > 0;) {
    draft_[step].after.assign(before_[step].begin(), before_[step].end());
    MarkStale(step);
  }
}

NativeSegment::State NativeSegment::Prepare(Context& context, Executable& executable,
                                            Bindings& bindings) {
  if (building_) return State::kWaiting;
  if (refused_) return State::kUnfit;
  // First, to learn which steps are stale. And last, since a buffer may be published meanwhile.
  if (checked_for_ != executable.launches_begun() || stale_.empty()) {
    if (const State state = CheckUses(executable, bindings); state != State::kReady) return state;
    checked_for_ = executable.launches_begun();
  }
  if (!stale_.empty()) return RenewSteps(context, executable, bindings);
  // Updates may have made it longer.
  if (traffic_ > 2 * MostTraffic(device_)) return State::kUnfit;
  if (graph_) return State::kReady;
  Build(context, executable);
  return State::kWaiting;
}

NativeSegment::State NativeSegment::CheckUses(const Executable& executable, Bindings& bindings) {
  if (std::exchange(uses_outdated_, false)) ListUses();
  bindings_.clear();
  State state = State::kReady;
  for (auto& [name, use] : uses_) {
    const auto [handle, offset] = executable.Resolve(name);
    const Result<const BindingPtr*> found = bindings.Find(handle);
    if (!found.ok()) return State::kUnfit;
    if (*found == nullptr) {
      state = State::kWaiting;
      continue;
    }
    const Binding& binding = ***found;
    if (binding.buffer ? use.written && !binding.writable() : !binding.module) return State::kUnfit;
    bindings_.push_back(*found);
    const std::pair place(binding.buffer ? binding.buffer->serial() : 0, offset);
    if (std::exchange(use.place, place) == place) continue;
    for (const uint32_t step : use.steps) MarkStale(step);
  }
  return state;
}

NativeSegment::State NativeSegment::RenewSteps(Context& context, Executable& executable,
                                               Bindings& bindings) {
  for (size_t done = 0; done < kStepsPerTurn && !stale_.empty(); ++done) {
    const uint32_t index = stale_.back();
    Result<std::optional<Lowered>> result =
        Lowered::From(executable.Bound(nodes_[index]), index_, context.devices, bindings, false);
    if (!result.ok()) return State::kUnfit;
    if (!*result) return State::kWaiting;
    auto& [device, work, tally] = **result;
    if (device != index_ || !work || !device_.Admits(*work)) return State::kUnfit;

    stale_.pop_back();
    const Step old = std::exchange(
        steps_[index], {false, static_cast<uint8_t>(work->index()), tally, (*result)->Traffic()});
    traffic_ += steps_[index].traffic - old.traffic;
    if (old.tally.bytes > 0) totals_[{old.tally.device, old.tally.path}] -= old.tally.bytes;
    if (tally.bytes > 0) totals_[{tally.device, tally.path}] += tally.bytes;
    if (!graph_) {
      draft_[index].work = *std::move(work);
      continue;
    }
    if (old.kind == work->index()) {
      const Status updated = graph_->Update(index, *work);
      if (updated.ok()) continue;
      GiveUpIfDriverLost(updated);
    }
    context.offload.Destroy(std::move(graph_), executable.shared_from_this());
    StartOver();
  }
  return State::kWorking;
}

void NativeSegment::Build(Context& context, Executable& executable) {
  std::vector<BindingPtr> held(bindings_.size());
  std::transform(bindings_.begin(), bindings_.end(), held.begin(),
                 [](auto* kept) { return *kept; });
  building_ = true;
  context.OnDevice(
      index_, [draft = std::exchange(draft_, {})](backend::Device& on) { return on.Build(draft); },
      [this, &context, owner = executable.shared_from_this(),
       held = std::move(held)](Result<std::unique_ptr<backend::Graph>> graph) {
        building_ = false;
        refused_ = !graph.ok();
        if (graph.ok()) {
          graph_ = *std::move(graph);
        } else {
          Log(Level::kWarning, "running ", nodes_.size(), " nodes one by one on ",
              context.devices.id(index_), ": ", graph.status().message());
        }
      });
}

Status NativeSegment::Issue(Context& context, Pipeline& pipeline, backend::Stream& stream) {
  static const std::string kTitle = "a graph's first kernel";
  if (kernels_ > 0) {
    pipeline.IssueKernels(kTitle, kernels_);
  } else {
    pipeline.Issue("graph", 1);
  }
  for (const BindingPtr* binding : bindings_) pipeline.Hold(*binding);
  for (const auto& [key, bytes] : totals_) context.counters[key.first].Count(key.second, bytes);
  return stream.Replay(*graph_);
}

}  // namespace acceld::worker
