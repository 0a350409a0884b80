#include "daemon/worker/replay.h"

namespace acceld::worker {

using shm::Op;

void Replay::Start(std::shared_ptr<Executable> executable) {
  executable_ = std::move(executable);
  const bool stepwise = context_.tracing() || (driver_.kernel_limit && executable_->has_kernels());
  schedule_ = stepwise ? &executable_->StepwiseSchedule() : &executable_->schedule();
  unfinished_ = schedule_->size();
  segments_.assign(unfinished_, {});
  for (const uint32_t segment : schedule_->segments.order) {
    if (!schedule_->segments.before[segment].empty()) break;
    MakeReady(segment);
  }
}

std::optional<Fault> Replay::Finish() {
  std::exchange(executable_, nullptr)->EndLaunch(fault_.has_value());
  return std::exchange(fault_, std::nullopt);
}

void Replay::Fail(Fault fault) {
  if (!fault_) fault_ = std::move(fault);
}

void Replay::FailSegment(uint32_t segment, Fault fault) {
  segments_[segment].failed = true;
  Fail(std::move(fault));
}

void Replay::MakeReady(uint32_t segment) {
  const uint32_t node = FirstNode(segment);
  const graph::Site site = executable_->site(node);
  const bool is_empty = schedule_->members[segment].size() == 1 &&
                        executable_->description().command(node).front().op == Op::kEmpty;
  if (site.mode == graph::Site::Mode::kAlone || is_empty || segments_[segment].failed) {
    settling_.push_back(segment);
  } else {
    groups_[site.device].ready.push_back(segment);
    ++running_;
  }
}

void Replay::Complete(uint32_t segment) {
  --unfinished_;
  const graph::Dag& dag = schedule_->segments;
  for (const uint32_t next : dag.after[segment]) {
    segments_[next].failed |= segments_[segment].failed;
    if (++segments_[next].completed_before == dag.before[next].size()) MakeReady(next);
  }
}

uint64_t Replay::TakeTurn(Bindings& bindings) {
  uint64_t cost = waits() ? CheckWaits(bindings) : 0;
  cost += Settle(bindings);
  for (auto& [device, group] : groups_) cost += Serve(device, group, bindings);
  return cost + Settle(bindings);
}

uint64_t Replay::Drain() {
  uint64_t cost = 0;
  ForEachStrand([&](Strand& strand) {
    strand.Abandon();
    cost += strand.Advance();
  });
  return cost;
}

uint64_t Replay::Settle(Bindings& bindings) {
  uint64_t cost = 0;
  while (!settling_.empty() && cost < kTurnCost) {
    const uint32_t segment = settling_.front();
    const Result<uint64_t> spent = SettleOne(segment, bindings);
    if (spent.ok() && *spent == 0) break;
    if (!spent.ok()) {
      FailSegment(segment,
                  Fault::Of(executable_->description().Name(FirstNode(segment)), spent.status()));
      Complete(segment);
    }
    settling_.pop_front();
    cost += kCommandCost;
  }
  return cost;
}

Result<uint64_t> Replay::SettleOne(uint32_t segment, Bindings& bindings) {
  const shm::WireCommand wire = executable_->Bound(FirstNode(segment)).front();
  const bool failed = segments_[segment].failed;
  if (wire.op == Op::kSignal) {
    return Command::Check(wire, bindings, [&](const Command& signal) {
      shm::Timeline& timeline = *signal.target()->timeline;
      failed ? timeline.FailShortOf(signal.value(), fault_->failure)
             : timeline.Signal(signal.value());
      Complete(segment);
      return kCommandCost;
    });
  }
  if (wire.op == Op::kWait && !failed) {
    waits_[wire.operands.target].emplace(wire.operands.operand, segment);
  } else {
    Complete(segment);
  }
  return kCommandCost;
}

uint64_t Replay::CheckWaits(Bindings& bindings) {
  const bool cancel = fault_ && running_ == 0 && settling_.empty();
  uint64_t cost = 0;
  for (auto entry = waits_.begin(); entry != waits_.end();) {
    // Finalization has seen the binding, so only a release can have taken it away.
    const BindingPtr* binding = bindings.FindReady(entry->first);
    shm::Timeline* timeline = binding && (*binding)->timeline ? &*(*binding)->timeline : nullptr;
    auto& values = entry->second;
    for (; !values.empty(); values.erase(values.begin()), cost += kCommandCost) {
      const auto [value, segment] = *values.begin();
      if (timeline == nullptr || !timeline->HasReached(value)) {
        const std::optional<shm::Failure> failure =
            timeline ? timeline->FailureBefore(value) : shm::Failure{shm::Cause::kNoSignaller};
        if (!failure && !cancel) break;
        const std::string name = executable_->description().Name(FirstNode(segment));
        FailSegment(
            segment,
            failure
                ? Fault{*failure, failure->ToStatus().In(Cat(name, " waits for ", value)).message()}
                : *fault_);
      }
      Complete(segment);
    }
    entry = values.empty() ? waits_.erase(entry) : std::next(entry);
  }
  return cost;
}

uint64_t Replay::Serve(DeviceIndex device, Group& group, Bindings& bindings) {
  uint64_t cost = 0;
  for (size_t index = 0; index < limits::kBranchesPerDevice; ++index) {
    if (index == group.branches.size()) {
      if (group.ready.empty() || cost >= kTurnCost) break;
      group.branches.emplace_back(context_, driver_, device);
    }
    Branch& branch = group.branches[index];
    if (branch.segment) cost += Drive(device, branch, bindings);
    while (!branch.segment && !group.ready.empty() && cost < kTurnCost) {
      const uint32_t segment = group.ready.front();
      group.ready.pop_front();
      branch.segment = segment;
      branch.native =
          schedule_ == &executable_->schedule() ? executable_->native(segment) : nullptr;
      branch.unissued = schedule_->members[segment];
      cost += kCommandCost + Drive(device, branch, bindings);
    }
  }
  return cost;
}

uint64_t Replay::Drive(DeviceIndex device, Branch& branch, Bindings& bindings) {
  uint64_t cost = 0;
  while (!branch.unissued.empty() && cost < kTurnCost && !branch.strand.pipeline().full()) {
    const uint32_t node = branch.unissued.front();
    branch.strand.set_label(executable_->description().label(node));
    const Result<uint64_t> spent = branch.native != nullptr ? IssueNative(device, branch, bindings)
                                                            : IssueNode(branch, bindings);
    if (!spent.ok()) {
      FailSegment(*branch.segment,
                  Fault::Of(executable_->description().Name(node), spent.status()));
      branch.strand.Abandon();
      branch.lost.insert(node);
      if (!branch.unissued.empty()) branch.unissued = branch.unissued.subspan(1);
    }
    if (spent.ok() && *spent == 0) break;
    cost += spent.ok() ? *spent : kCommandCost;
  }
  cost += branch.strand.Advance();
  if (!branch.unissued.empty() || !branch.strand.drained()) return cost;
  --running_;
  branch.lost.clear();
  Complete(*std::exchange(branch.segment, std::nullopt));
  return cost + kCommandCost;
}

Result<uint64_t> Replay::IssueNative(DeviceIndex device, Branch& branch, Bindings& bindings) {
  Pipeline& pipeline = branch.strand.pipeline();
  const Result<Lane*> entered = pipeline.Enter(device);
  if (!entered.ok()) {
    branch.unissued = {};
    return entered.status();
  }
  const Lane* lane = *entered;
  if (lane == nullptr) return uint64_t{0};
  switch (branch.native->Prepare(context_, *executable_, bindings)) {
    case NativeSegment::State::kWaiting:
      return uint64_t{0};
    case NativeSegment::State::kWorking:
      return kTurnCost / 4;
    case NativeSegment::State::kReady:
      branch.unissued = {};
      TRY(branch.native->Issue(context_, pipeline, *lane->stream));
      break;
    case NativeSegment::State::kUnfit:
      branch.native = nullptr;
  }
  return kCommandCost;
}

Result<uint64_t> Replay::IssueNode(Branch& branch, Bindings& bindings) {
  Strand& strand = branch.strand;
  uint64_t cost = kCommandCost;
  const uint32_t node = branch.unissued.front();
  const std::span<const uint32_t> before = executable_->description().dag().before[node];
  const auto is_lost = [&](uint32_t earlier) { return branch.lost.contains(earlier); };
  if (strand.busy()) {
    cost = TRY(strand.Continue());
  } else if (!branch.lost.empty() && std::any_of(before.begin(), before.end(), is_lost)) {
    branch.lost.insert(node);
  } else if (const shm::WireSpan wire = executable_->Bound(node); wire[0].op == Op::kKernel) {
    cost = TRY(strand.Launch(wire, bindings));
  } else if (wire[0].op != Op::kEmpty) {
    cost = TRY(
        Command::Check(wire[0], bindings, [&](const Command& copy) { return strand.Begin(copy); }));
  }
  if (cost > 0 && !strand.busy()) branch.unissued = branch.unissued.subspan(1);
  return cost;
}

}  // namespace acceld::worker
