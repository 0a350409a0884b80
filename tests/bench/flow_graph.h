// The peer of graphs: oneTBB's flow graph, with a continue_node for each node.
#pragma once

#include <functional>
#include <span>

#include "tests/bench/churn.h"
#include "tests/bench/dag.h"

namespace acceld::bench {

struct FlowOptions {
  int threads;
  // oneTBB's policy for tiny bodies, which runs a node inside its predecessor and spawns no task.
  bool lightweight;
  uint32_t first_busy;  // The nodes before this one are empty. The others each churn their cell.
  uint32_t steps;
};

// Returns a function that runs the graph once and waits for it.
std::function<void()> BuildFlowGraph(const Dag& dag, std::span<Cell> cells, FlowOptions options);

}  // namespace acceld::bench
