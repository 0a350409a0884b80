// A client's graph, read from its description (proto/shm/graph.h). Its structure has been checked,
// and its operands have not.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "daemon/graph/dag.h"

namespace acceld::graph {

class Description {
 public:
  struct Timeline {
    Handle handle;
    uint64_t step;
    bool signalled = false;
  };

  // `devices` are those that the nodes refer to by position.
  static Result<Description> Parse(std::span<const std::byte> bytes,
                                   std::span<const DeviceIndex> devices);

  uint32_t size() const { return dag_.size(); }
  const Dag& dag() const { return dag_; }
  uint32_t slots() const { return slots_; }

  // A copy, fill, wait, signal, empty or kernel command. Every slot that it names exists.
  shm::WireSpan command(uint32_t node) const {
    const shm::WireCommand& head = commands_[nodes_[node].command];
    return {&head, 1 + head.followers()};
  }
  DeviceIndex device(uint32_t node) const { return nodes_[node].device; }
  std::string_view label(uint32_t node) const {
    return std::string_view{text_}.substr(nodes_[node].label, nodes_[node].label_bytes);
  }
  std::string Name(uint32_t node) const { return shm::NodeName(node, label(node)); }

  // Sorted by handle. Every wait and signal is on one of them.
  const std::vector<Timeline>& timelines() const { return timelines_; }
  // Its position there.
  Result<uint32_t> FindTimeline(Handle handle) const;

  // Replaces the operands of a copy, fill or kernel. Returns whether it uses other buffers now, or
  // the same in another way.
  Result<bool> Update(uint64_t node, shm::WireSpan replacement);

 private:
  struct Node {
    uint32_t command;
    DeviceIndex device;
    uint32_t label;
    uint32_t label_bytes;
  };

  Status ReadNodes(std::span<const shm::GraphNode> nodes, std::span<const DeviceIndex> devices);
  Status CheckCommand(shm::WireSpan command);

  std::vector<shm::WireCommand> commands_;
  std::vector<Node> nodes_;
  std::vector<Timeline> timelines_;
  std::string text_;
  uint32_t slots_ = 0;
  Dag dag_;
};

}  // namespace acceld::graph
