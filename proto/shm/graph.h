// The description of a graph, which a client writes into a sealed memfd for its worker:
//
//   | GraphHeader | WireCommand x commands | GraphNode x nodes | GraphTimeline x timelines |
//   | GraphEdge x edges | text |
//
// Subgraphs have been flattened, and devices and kernels chosen. Nodes are numbered from 0 as the
// client's errors number them. Each takes the next command from the list, and the next
// `label_bytes` of the text.
#pragma once

#include <cstdint>

#include "proto/shm/command.h"

namespace acceld::shm {

struct GraphHeader {
  uint32_t commands;  // Heads and followers.
  uint32_t nodes;
  uint32_t timelines;
  uint32_t edges;
  uint32_t text_bytes;
  uint32_t slots;  // How many views each launch binds.
};

struct GraphNode {
  uint32_t device;  // Its place in the request's list.
  uint32_t label_bytes;
};

// One for each timeline that a node names. A launch adds the timeline's shift to those nodes'
// values. The first launch's is 0, and each later one's is `step` more, unless the launch sets it.
struct GraphTimeline {
  Handle handle;
  uint32_t unused;
  uint64_t step;
};

// `to` starts once `from` has completed. Edges come in any order, and may repeat.
struct GraphEdge {
  uint32_t from;
  uint32_t to;
};

static_assert(sizeof(GraphHeader) == 24 && sizeof(WireCommand) == 64 && sizeof(GraphNode) == 8 &&
              sizeof(GraphTimeline) == 16 && sizeof(GraphEdge) == 8);

constexpr uint64_t DescriptionBytes(const GraphHeader& counts) {
  return sizeof counts + uint64_t{counts.commands} * sizeof(WireCommand) +
         uint64_t{counts.nodes} * sizeof(GraphNode) +
         uint64_t{counts.timelines} * sizeof(GraphTimeline) +
         uint64_t{counts.edges} * sizeof(GraphEdge) + counts.text_bytes;
}

// `node 3`, or `node 3 ("halo")`.
inline std::string NodeName(uint32_t node, std::string_view label) {
  return label.empty() ? Cat("node ", node) : Cat("node ", node, " (", Quote(label), ")");
}

}  // namespace acceld::shm
