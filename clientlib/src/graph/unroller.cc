#include "clientlib/src/graph/unroller.h"

#include "clientlib/src/graph/graph.h"

namespace acceld::client {

Result<Unroller::Fitting> Unroller::Fit(const Origin& origin, Blueprint& copy) const {
  const auto last = last_.find(origin);
  Fitting fitting = last != last_.end() ? last->second : Fitting{};
  std::unordered_map<Handle, uint64_t> shifts;
  for (auto& [handle, use] : copy.timelines) {
    Values& values = fitting.timelines.try_emplace(handle, Values{use.lowest, 0}).first->second;
    if (!RangeFits(values.lowest, values.step, UINT64_MAX - use.width())) {
      return Fail(Code::kOutOfRange, "this copy would take a timeline's values past ", UINT64_MAX);
    }
    values = {values.lowest + values.step, use.Step()};
    use.Shift(shifts[handle] = values.lowest - use.lowest);
  }
  for (uint32_t i = 0; i < copy.nodes.size(); ++i) {
    Node& node = copy.nodes[i];
    if (!node.command->timeline) continue;
    Command shifted = *node.command;
    shifted.value += shifts[shifted.timeline->handle()];
    const Status apart = Check(shifted, true);
    if (!apart.ok()) return apart.In(Cat("its ", shm::NodeName(i, node.label)));
    node.command = std::make_shared<const Command>(std::move(shifted));
  }
  return fitting;
}

void Unroller::NoteCopy(const Origin& origin, Fitting fitting, const Blueprint& copy,
                        uint32_t first) {
  if (copy.timelines.empty()) return;
  for (uint32_t i = 0; i < copy.nodes.size(); ++i) {
    const Command& command = *copy.nodes[i].command;
    Note(command, first + i, true);
    if (command.op == shm::Op::kSignal) fitting.after = first + copy.nodes.size();
  }
  last_[origin] = std::move(fitting);
}

Status Unroller::Check(const Command& command, bool in_subgraph) const {
  if (command.op != shm::Op::kSignal) return {};
  const auto other = signals_.find({command.timeline->handle(), command.value});
  if (other == signals_.end() || !(in_subgraph || other->second.in_subgraph)) return {};
  return Fail(Code::kInvalidArgument, "it signals ", command.value, " as node ", other->second.node,
              " does, so a wait could pass early: give each subgraph values of its own");
}

void Unroller::Note(const Command& command, uint32_t node, bool in_subgraph) {
  if (command.op != shm::Op::kSignal) return;
  signals_.try_emplace({command.timeline->handle(), command.value}, Signal{node, in_subgraph});
}

}  // namespace acceld::client
