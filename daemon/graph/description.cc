#include "daemon/graph/description.h"

#include <algorithm>
#include <cstring>

namespace acceld::graph {
namespace {

using shm::Op;

Status Malformed(std::string_view what) {
  return Fail(Code::kInvalidArgument, "the graph's description is malformed: ", what);
}

Status CheckAtMost(uint32_t count, uint32_t limit, const char* things) {
  if (count <= limit) return {};
  return Fail(Code::kResourceExhausted, "a graph may have at most ", limit, " ", things, ", not ",
              count);
}

// `bytes` holds that many.
template <typename Record>
std::vector<Record> Take(std::span<const std::byte>& bytes, uint32_t count) {
  std::vector<Record> records(count);
  const std::span<std::byte> into = std::as_writable_bytes(std::span(records));
  std::copy_n(bytes.begin(), into.size(), into.begin());
  bytes = bytes.subspan(into.size());
  return records;
}

}  // namespace

Result<Description> Description::Parse(std::span<const std::byte> bytes,
                                       std::span<const DeviceIndex> devices) {
  const uint64_t size = bytes.size();
  if (size < sizeof(shm::GraphHeader)) return Malformed("it has no header");
  const shm::GraphHeader header = Take<shm::GraphHeader>(bytes, 1).front();
  TRY(CheckAtMost(header.nodes, limits::kGraphNodes, "nodes"));
  TRY(CheckAtMost(header.edges, limits::kGraphEdges, "edges"));
  TRY(CheckAtMost(header.slots, limits::kGraphSlots, "slots"));
  TRY(CheckAtMost(header.timelines, limits::kHandlesPerClient, "timelines"));
  if (shm::DescriptionBytes(header) != size) return Malformed("its size is not what it says");

  Description graph;
  graph.slots_ = header.slots;
  graph.commands_ = Take<shm::WireCommand>(bytes, header.commands);
  const auto nodes = Take<shm::GraphNode>(bytes, header.nodes);
  for (const auto& timeline : Take<shm::GraphTimeline>(bytes, header.timelines)) {
    graph.timelines_.push_back({timeline.handle, timeline.step});
  }
  std::sort(graph.timelines_.begin(), graph.timelines_.end(),
            [](const Timeline& a, const Timeline& b) { return a.handle < b.handle; });
  std::vector<Edge> edges = Take<Edge>(bytes, header.edges);
  graph.text_.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  TRY(graph.ReadNodes(nodes, devices));

  for (const Edge& edge : edges) {
    if (std::max(edge.from, edge.to) >= header.nodes) return Malformed("an edge has no node");
  }
  graph.dag_ = Dag(header.nodes, std::move(edges));
  if (const std::optional<Edge> edge = graph.dag_.FindCycle()) {
    return Fail(Code::kInvalidArgument, "it has a cycle: ", graph.Name(edge->to), " comes after ",
                graph.Name(edge->from), ", which depends on it");
  }
  return graph;
}

Status Description::ReadNodes(std::span<const shm::GraphNode> nodes,
                              std::span<const DeviceIndex> devices) {
  uint32_t next = 0;
  uint32_t label = 0;
  nodes_.reserve(nodes.size());
  for (const shm::GraphNode& node : nodes) {
    if (node.device >= devices.size()) return Malformed("a node has no device");
    if (!RangeFits(label, node.label_bytes, text_.size())) return Malformed("a label is cut short");
    if (next == commands_.size() || commands_[next].followers() > shm::kMostFollowers ||
        commands_[next].followers() >= commands_.size() - next) {
      return Malformed("a command is cut short");
    }
    const auto number = static_cast<uint32_t>(nodes_.size());
    nodes_.push_back({next, devices[node.device], label, node.label_bytes});
    if (const Status status = CheckCommand(command(number)); !status.ok()) {
      return status.In(Name(number));
    }
    next += command(number).size();
    label += node.label_bytes;
  }
  return {};
}

Status Description::CheckCommand(shm::WireSpan command) {
  const auto& [op, operands] = command.front();
  if (op < Op::kCopy || op > Op::kKernel) return Malformed("no node has such an opcode");
  if (op == Op::kWait || op == Op::kSignal) {
    timelines_[TRY(FindTimeline(operands.target))].signalled |= op == Op::kSignal;
  }
  const auto is_missing = [this](Handle handle) { return shm::SlotOf(handle) >= slots_; };
  for (const shm::WireCommand& part : command) {
    if (is_missing(part.operands.target) || is_missing(part.operands.source)) {
      return Fail(Code::kInvalidArgument, "it names a slot beyond the graph's ", slots_);
    }
  }
  return {};
}

Result<uint32_t> Description::FindTimeline(Handle handle) const {
  const auto found = std::partition_point(timelines_.begin(), timelines_.end(),
                                          [&](const Timeline& t) { return t.handle < handle; });
  if (found != timelines_.end() && found->handle == handle) return found - timelines_.begin();
  return Fail(Code::kInvalidArgument, "the timeline is not one of the graph's");
}

Result<bool> Description::Update(uint64_t node, shm::WireSpan replacement) {
  if (node >= size()) return Fail(Code::kInvalidArgument, "there is no node ", node, " to update");
  const shm::WireCommand& old = command(node).front();
  const auto is_alike = [&](const shm::WireCommand& head) {
    if (head.op != old.op || head.followers() != old.followers()) return false;
    if (head.op != Op::kKernel) return head.op == Op::kCopy || head.op == Op::kFill;
    return head.operands.target == old.operands.target &&
           head.operands.operand == old.operands.operand;
  };
  if (replacement.size() != command(node).size() || !is_alike(replacement.front())) {
    return Fail(Code::kInvalidArgument, "an update of ", Name(node), " may change only operands");
  }
  TRY(CheckCommand(replacement));
  const auto uses_the_same = [](const shm::WireCommand& a, const shm::WireCommand& b) {
    return a.op == b.op && a.operands.target == b.operands.target &&
           a.operands.source == b.operands.source &&
           (a.op != Op::kView || a.operands.operand == b.operands.operand);
  };
  shm::WireCommand* place = &commands_[nodes_[node].command];
  const bool same = std::equal(replacement.begin(), replacement.end(), place, uses_the_same);
  std::copy(replacement.begin(), replacement.end(), place);
  return !same;
}

}  // namespace acceld::graph
