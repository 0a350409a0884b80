#include "daemon/worker/executable.h"

#include <algorithm>

namespace acceld::worker {
namespace {

using graph::Site;
using shm::Op;

// A sum that is too large stays so, and is refused as out of range.
uint64_t AddSaturating(uint64_t a, uint64_t b) { return a + std::min(b, UINT64_MAX - a); }

}  // namespace

void Executable::Parts::Partition(DeviceIndex first_host) {
  // Host devices come last, and have the same memory and threads, so one graph serves them all.
  std::vector<Site> merged = sites;
  for (Site& site : merged) site.device = std::min(site.device, first_host);
  const graph::Lists& members = schedule.emplace(description.dag(), merged).members;
  natives.resize(members.size());
  step_of.resize(sites.size());
  const auto has_work = [this](uint32_t node) {
    return description.command(node)[0].op != Op::kEmpty;
  };
  for (uint32_t segment = 0; segment < members.size(); ++segment) {
    const std::span<const uint32_t> nodes = members[segment];
    for (uint32_t step = 0; step < nodes.size(); ++step) step_of[nodes[step]] = step;
    const Site site = sites[nodes.front()];
    if (site.mode != Site::Mode::kNative ||
        std::count_if(nodes.begin(), nodes.end(), has_work) < 2) {
      continue;
    }
    std::vector<graph::Edge> edges;
    for (const uint32_t node : nodes) {
      for (const uint32_t earlier : description.dag().before[node]) {
        if (schedule->segment_of[earlier] == segment)
          edges.push_back({step_of[node], step_of[earlier]});
      }
    }
    natives[segment] = std::make_unique<NativeSegment>(
        description, nodes, graph::Lists(nodes.size(), nodes.size(), edges), site.device,
        *devices[Raw(site.device)]);
  }
}

Executable::Executable(Context& context, std::unique_ptr<Parts> parts)
    : context_(context),
      parts_(std::move(parts)),
      views_(description().slots()),
      shifts_(description().timelines().size()) {}

Executable::~Executable() {
  // The modules outlive the graphs that call them, and end on the ring thread.
  auto modules = std::move(parts_->modules);
  context_.offload.Destroy(std::move(parts_), std::move(modules));
}

const graph::Schedule& Executable::StepwiseSchedule() {
  if (stepwise_) return *stepwise_;
  std::vector<Site> sites = parts_->sites;
  for (Site& site : sites) site = {std::min(site.mode, Site::Mode::kInOrder), site.device};
  return stepwise_.emplace(description().dag(), sites);
}

Result<bool> Executable::IsTurnOf(uint64_t ticket) const {
  if (ticket >= first_lost_ticket_) {
    return Fail(Code::kFailedPrecondition,
                "an earlier launch of the executable has failed: make another, with new timelines "
                "for those that it signals");
  }
  if (ticket < next_ticket_) return Fail(Code::kInvalidArgument, "launch ", ticket, " is past");
  return ticket == next_ticket_ && !running_;
}

Status Executable::Update(uint64_t node, shm::WireSpan replacement) {
  const bool other_handles = TRY(parts_->description.Update(node, replacement));
  if (NativeSegment* segment = native(schedule().segment_of[node])) {
    segment->NoteUpdate(parts_->step_of[node], other_handles);
  }
  return {};
}

Status Executable::BeginLaunch(shm::WireSpan followers) {
  size_t slots = 0;
  for (const auto& [op, operands] : followers) {
    if (op == Op::kShift) {
      shifts_[TRY(description().FindTimeline(operands.target))] = {next_ticket_, operands.operand};
    } else if (slots++ < views_.size()) {
      views_[slots - 1] = {operands.target, operands.offset};
    }
  }
  if (slots != views_.size()) {
    return Fail(Code::kInvalidArgument, "the graph has ", views_.size(),
                " slots, and the launch binds ", slots);
  }
  ++next_ticket_;
  running_ = true;
  return {};
}

void Executable::EndLaunch(bool failed) {
  running_ = false;
  if (failed) first_lost_ticket_ = next_ticket_;
  context_.scheduler.WakeStalled();
}

void Executable::Forfeit(uint64_t ticket, shm::Failure failure, Bindings& bindings) {
  if (ticket < next_ticket_) return;
  first_lost_ticket_ = std::min(first_lost_ticket_, ticket);
  context_.scheduler.WakeStalled();
  if (std::exchange(forfeited_, true)) return;
  for (const graph::Description::Timeline& timeline : description().timelines()) {
    const BindingPtr* binding = timeline.signalled ? bindings.FindReady(timeline.handle) : nullptr;
    if (binding != nullptr && (*binding)->timeline && (*binding)->may_write) {
      (*binding)->timeline->FailShortOf(UINT64_MAX, failure);
    }
  }
}

shm::WireSpan Executable::Bound(uint32_t node) {
  const shm::WireSpan command = description().command(node);
  const shm::WireCommand& head = command.front();
  const bool on_timeline = head.op == Op::kWait || head.op == Op::kSignal;
  if (!on_timeline && views_.empty()) return command;
  bound_.assign(command.begin(), command.end());
  if (on_timeline) {
    const uint32_t index = *description().FindTimeline(head.operands.target);
    const uint64_t launches = next_ticket_ - 1 - shifts_[index].ticket;
    bound_.front().operands.operand +=
        shifts_[index].amount + launches * description().timelines()[index].step;
    return bound_;
  }
  const auto bind = [this](Handle& handle, uint64_t& offset) {
    const auto [buffer, start] = Resolve(handle);
    handle = buffer;
    offset = AddSaturating(offset, start);
  };
  for (auto& [op, operands] : bound_) {
    bind(operands.target, operands.offset);
    if (op == Op::kCopy) bind(operands.source, operands.operand);
  }
  return bound_;
}

}  // namespace acceld::worker
