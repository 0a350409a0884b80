// A graph cut into segments. A device runs each segment by itself, and the worker follows the edges
// between them.
//
// The nodes of a segment depend on the same nodes of other devices and the same waits, and the same
// such nodes depend on them. So starting and ending together holds back no other device, and a
// signal never stands behind a wait that it does not depend on.
#pragma once

#include <span>
#include <vector>

#include "daemon/graph/dag.h"

namespace acceld::graph {

// How a node can be run.
struct Site {
  enum class Mode : uint8_t {
    kAlone,    // By the worker, in a segment of its own: a wait or a signal.
    kInOrder,  // On a stream, in a segment that is a chain.
    kNative,   // In the device's own graph, of any shape.
  };

  Mode mode;
  DeviceIndex device;
  // How much of a segment the node takes up, so that none keeps its device from others for long.
  float share = 0;

  bool operator==(const Site& other) const { return mode == other.mode && device == other.device; }
};

struct Schedule {
  // `sites` has one entry for each node. Takes linear time, but for sorting each node's edges.
  Schedule(const Dag& nodes, std::span<const Site> sites);

  uint32_t size() const { return members.size(); }

  // By node.
  std::vector<uint32_t> segment_of;
  // By segment. All have one site, and each comes after those that it depends on.
  Lists members;
  Dag segments;
};

}  // namespace acceld::graph
