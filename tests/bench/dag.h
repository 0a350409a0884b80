// Shapes of graphs. Each node lists the earlier ones that it comes after.
#pragma once

#include <cstdint>
#include <random>
#include <set>
#include <vector>

namespace acceld::bench {

using Dag = std::vector<std::vector<uint32_t>>;

// Each node comes after every node of the layer before.
inline Dag Layers(uint32_t depth, uint32_t width) {
  Dag dag(size_t{depth} * width);
  for (uint32_t node = width; node < dag.size(); ++node) {
    for (uint32_t i = 0; i < width; ++i) dag[node].push_back((node / width - 1) * width + i);
  }
  return dag;
}

inline Dag Chain(uint32_t nodes) { return Layers(nodes, 1); }

inline Dag Fan(uint32_t nodes) {
  Dag dag(nodes, {0});
  dag[0].clear();
  return dag;
}

// Each node comes after up to three of the 32 before it.
inline Dag RandomDag(uint32_t nodes) {
  std::mt19937 dice(nodes);
  Dag dag(nodes);
  for (uint32_t node = 1; node < nodes; ++node) {
    std::set<uint32_t> after;
    for (int i = 0; i < 3; ++i) after.insert(node - 1 - dice() % std::min(node, 32U));
    dag[node].assign(after.begin(), after.end());
  }
  return dag;
}

}  // namespace acceld::bench
