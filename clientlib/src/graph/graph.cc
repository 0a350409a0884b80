#include "clientlib/src/graph/graph.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace acceld::client {
namespace {

// Looks no further than the limit needs.
std::string_view TextOf(const char* text) {
  return text == nullptr ? "" : std::string_view(text, strnlen(text, limits::kNameBytes + 1));
}

Status CheckText(const char* text, const char* what) {
  if (TextOf(text).size() <= limits::kNameBytes) return {};
  return Fail(Code::kInvalidArgument, "a ", what, " has at most ", limits::kNameBytes, " bytes");
}

Status CheckDeviceName(const char* device) {
  if (TextOf(device).empty()) return Fail(Code::kInvalidArgument, "every node names a device");
  return CheckText(device, "device's name");
}

// Edges from the first node to those that come after no other, and to the last from those that no
// other comes after. `inner`'s nodes lie between the two.
std::vector<shm::GraphEdge> Enclose(const Blueprint& inner, uint32_t entry) {
  const uint32_t first = entry + 1;
  const uint32_t exit = first + inner.nodes.size();
  if (inner.nodes.empty()) return {{entry, exit}};
  std::vector<shm::GraphEdge> edges;
  std::vector<bool> follows(inner.nodes.size());
  std::vector<bool> leads(inner.nodes.size());
  for (const shm::GraphEdge edge : inner.edges) {
    leads[edge.from] = follows[edge.to] = true;
    edges.push_back({first + edge.from, first + edge.to});
  }
  for (uint32_t i = 0; i < inner.nodes.size(); ++i) {
    if (!follows[i]) edges.push_back({entry, first + i});
    if (!leads[i]) edges.push_back({first + i, exit});
  }
  return edges;
}

}  // namespace

void TimelineUse::Merge(const TimelineUse& other) {
  lowest = std::min(lowest, other.lowest);
  highest = std::max(highest, other.highest);
  if (other.lowest_signal) {
    lowest_signal = std::min(lowest_signal.value_or(UINT64_MAX), *other.lowest_signal);
  }
  step = std::max(step, other.step);
}

void TimelineUse::Shift(uint64_t by) {
  lowest += by;
  highest += by;
  if (lowest_signal) *lowest_signal += by;
  if (step != 0) step += std::min(by, UINT64_MAX - step);
}

Status TimelineUse::CheckStep(uint64_t wanted) const {
  if (wanted >= span()) return {};
  return Fail(Code::kInvalidArgument, "a step of ", wanted,
              " is less than the span of the timeline's values, ", lowest, " to ", highest,
              ": a launch could pass a wait on the signal of the one before");
}

Status NoSuchNode(uint32_t node, size_t nodes) {
  return Fail(Code::kInvalidArgument, "there is no node ", node, " among the graph's ", nodes);
}

Result<std::unique_lock<std::mutex>> Graph::Lock() const {
  TRY(connection().CheckUsable());
  return std::unique_lock(mutex_);
}

Status Graph::CheckNode(uint32_t node) const {
  return node < size() ? Status() : NoSuchNode(node, size());
}

Status Graph::CheckGrowth(const Growth& growth) const {
  const uint64_t nodes = plan_.nodes.size() + growth.nodes;
  const uint64_t edges = plan_.edges.size() + waits_.size() + growth.edges;
  if (nodes > limits::kGraphNodes) {
    return Fail(Code::kResourceExhausted, "a graph has at most ", limits::kGraphNodes, " nodes");
  }
  if (growth.edges > limits::kGraphEdges || edges > limits::kGraphEdges) {
    return Fail(Code::kResourceExhausted, "a graph has at most ", limits::kGraphEdges, " edges");
  }
  // Each of these is at most twice what a graph within the limits has.
  const auto narrow = [](uint64_t count) { return static_cast<uint32_t>(count); };
  const shm::GraphHeader counts{narrow(plan_.commands + growth.commands), narrow(nodes),
                                narrow(plan_.timelines.size() + growth.timelines), narrow(edges),
                                narrow(plan_.text_bytes + growth.text_bytes)};
  if (shm::DescriptionBytes(counts) <= limits::kGraphBytes) return {};
  return Fail(Code::kInvalidArgument,
              "a graph's description, with its arguments and labels, has at most ",
              FormatSize(limits::kGraphBytes));
}

Status Graph::CheckSpec(const acceld_node_spec& spec, Growth growth) const {
  TRY(CheckText(spec.label, "label"));
  growth.edges += std::min<uint64_t>(spec.after_count, limits::kGraphEdges + 1);
  TRY(CheckGrowth(growth));
  if (spec.after == nullptr && spec.after_count != 0) return NullArgument();
  for (const acceld_node before : std::span(spec.after, spec.after_count)) TRY(CheckNode(before));
  return {};
}

uint32_t Graph::Append(Node node, std::span<const acceld_node> after) {
  const uint32_t number = size();
  plan_.commands += node.command->room();
  plan_.text_bytes += node.label.size();
  plan_.nodes.push_back(std::move(node));
  size_ = number + 1;
  for (const acceld_node before : after) plan_.edges.push_back({before, number});
  return number;
}

void Graph::Note(const TimelineUse& use) {
  plan_.timelines.try_emplace(use.timeline->handle(), use).first->second.Merge(use);
}

Result<uint32_t> Graph::AddLocked(const acceld_node_spec& spec, Result<Command> command) {
  const std::string_view label = TextOf(spec.label);
  const Status checked = [&]() -> Status {
    TRY(command.status());
    TRY(CheckDeviceName(spec.device));
    TRY(unroller_.Check(*command, false));
    // A recorded wait may bring one more edge.
    const uint64_t timelines = command->timeline ? 1 : 0;
    return CheckSpec(spec, {1, timelines, command->room(), timelines, label.size()});
  }();
  if (!checked.ok()) return checked.In(shm::NodeName(size(), label));

  if (command->timeline) {
    unroller_.Note(*command, size(), false);
    const uint64_t value = command->value;
    Note({command->timeline, value, value,
          command->op == shm::Op::kSignal ? std::optional(value) : std::nullopt});
  }
  return Append(
      {std::make_shared<const Command>(*std::move(command)), spec.device, std::string(label)},
      {spec.after, spec.after_count});
}

Result<uint32_t> Graph::Add(const acceld_node_spec& spec, Result<Command> command) {
  const auto lock = TRY(Lock());
  return AddLocked(spec, std::move(command));
}

Result<uint32_t> Graph::Record(const Queue& queue, Result<Command> command) {
  const auto lock = TRY(Lock());
  acceld_node_spec spec{queue.device().c_str()};
  if (const auto tail = tails_.find(queue.handle()); tail != tails_.end()) {
    spec.after = &tail->second;
    spec.after_count = 1;
  }
  const uint32_t node = TRY(AddLocked(spec, std::move(command)));
  tails_[queue.handle()] = node;
  const shm::Op op = plan_.nodes[node].command->op;
  if (op == shm::Op::kWait) waits_.push_back({node, queue.handle()});
  if (op == shm::Op::kSignal) signals_.push_back({node, queue.handle()});
  return node;
}

Result<uint32_t> Graph::AddSubgraph(const acceld_node_spec& spec, const Graph& inner) {
  // Before the lock, since a graph may be added to itself.
  Blueprint copy = TRY(inner.Snapshot());
  const auto lock = TRY(Lock());
  const std::string label(TextOf(spec.label));
  const std::string device(TextOf(spec.device));
  const uint32_t entry = size();
  std::vector<shm::GraphEdge> edges = Enclose(copy, entry);
  Unroller::Fitting fitting;
  const Status checked = [&]() -> Status {
    TRY(scope().CheckOwner(inner.connection(), "subgraph"));
    if (!device.empty() || copy.nodes.empty()) TRY(CheckDeviceName(spec.device));
    fitting = TRY(unroller_.Fit(inner.weak_from_this(), copy));
    return CheckSpec(
        spec, {copy.nodes.size() + 2, edges.size() + (fitting.after ? 1 : 0), copy.commands + 2,
               copy.timelines.size(), copy.text_bytes + 2 * label.size()});
  }();
  if (!checked.ok()) return checked.In(shm::NodeName(entry, label));

  if (fitting.after && std::count(spec.after, spec.after + spec.after_count, *fitting.after) == 0) {
    edges.push_back({*fitting.after, entry});
  }
  unroller_.NoteCopy(inner.weak_from_this(), std::move(fitting), copy, entry + 1);
  const auto empty = std::make_shared<const Command>();
  Node exit{empty, device.empty() ? copy.nodes.back().device : device, label, Node::Role::kExit,
            static_cast<uint32_t>(copy.nodes.size() + 1)};
  Append({empty, device.empty() ? copy.nodes.front().device : device, label, Node::Role::kEntry},
         {spec.after, spec.after_count});
  for (Node& node : copy.nodes) {
    if (!device.empty()) node.device = device;
    Append(std::move(node), {});
  }
  const uint32_t whole = Append(std::move(exit), {});
  plan_.edges.insert(plan_.edges.end(), edges.begin(), edges.end());
  for (const auto& [handle, use] : copy.timelines) Note(use);
  return whole;
}

Result<uint32_t> Graph::NodeIn(uint32_t subgraph, uint32_t inner) const {
  const auto lock = TRY(Lock());
  TRY(CheckNode(subgraph));
  const Node& exit = plan_.nodes[subgraph];
  const std::string name = shm::NodeName(subgraph, exit.label);
  if (exit.role != Node::Role::kExit) return Fail(Code::kInvalidArgument, name, " is no subgraph");
  const uint32_t count = exit.back_to_entry - 1;
  if (inner >= count) return NoSuchNode(inner, count).In(name);
  return subgraph - count + inner;
}

Status Graph::AddEdge(uint32_t from, uint32_t to) {
  const auto lock = TRY(Lock());
  TRY(CheckNode(from));
  TRY(CheckNode(to));
  TRY(CheckGrowth({.edges = 1}));
  plan_.edges.push_back({from, to - plan_.nodes[to].back_to_entry});
  return {};
}

Status Graph::SetDevice(uint32_t node, const char* device) {
  const auto lock = TRY(Lock());
  TRY(CheckNode(node));
  TRY(CheckDeviceName(device));
  for (uint32_t i = node - plan_.nodes[node].back_to_entry; i <= node; ++i) {
    plan_.nodes[i].device = device;
  }
  return {};
}

Status Graph::SetStep(const Timeline& timeline, uint64_t step) {
  const auto lock = TRY(Lock());
  TRY(scope().CheckOwner(timeline.connection(), "timeline"));
  const auto found = plan_.timelines.find(timeline.handle());
  if (found == plan_.timelines.end()) {
    return Fail(Code::kInvalidArgument, "no node of the graph uses the timeline");
  }
  TRY(found->second.CheckStep(step));
  found->second.step = step;
  return {};
}

Result<Blueprint> Graph::Snapshot() const {
  const auto lock = TRY(Lock());
  Blueprint copy = plan_;
  JoinRecordings(copy.edges);
  return copy;
}

// Only a sole signal of the very value is sure to be the one that the wait was for. Any other edge
// could make a cycle of what ran well, and the wait still holds without it.
void Graph::JoinRecordings(std::vector<shm::GraphEdge>& edges) const {
  const auto key = [this](const Meeting& meeting) {
    const Command& command = *plan_.nodes[meeting.node].command;
    return std::pair(command.timeline->handle(), command.value);
  };
  std::map<std::pair<Handle, uint64_t>, const Meeting*> sole;
  for (const Meeting& signal : signals_) {
    const auto [place, is_first] = sole.try_emplace(key(signal), &signal);
    if (!is_first) place->second = nullptr;
  }
  for (const Meeting& wait : waits_) {
    const auto found = sole.find(key(wait));
    if (found != sole.end() && found->second != nullptr && found->second->queue != wait.queue) {
      edges.push_back({found->second->node, wait.node});
    }
  }
}

}  // namespace acceld::client
