// A graph in Graphviz's DOT language, with a colour for each device and a frame for each subgraph.
#pragma once

#include <string>

#include "clientlib/src/graph/graph.h"

namespace acceld::client {

std::string ToDot(const Blueprint& graph);

}  // namespace acceld::client
