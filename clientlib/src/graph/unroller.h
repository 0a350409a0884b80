// Keeps the timeline values of a graph's subgraphs apart. Each later copy of one graph takes the
// values that its next launch would, and no value is signalled both in a subgraph and outside it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "clientlib/src/command.h"

namespace acceld::client {

struct Blueprint;
class Graph;

// For one thread at a time.
class Unroller {
 public:
  using Origin = std::weak_ptr<const Graph>;

  struct Values {
    uint64_t lowest;
    uint64_t step;
  };
  // Where a copy's values lie.
  struct Fitting {
    std::unordered_map<Handle, Values> timelines;
    // The copy before, if that signals: overlapping, one could release the other's waits.
    std::optional<uint32_t> after;
  };

  // Shifts the values in a new copy of `origin`.
  Result<Fitting> Fit(const Origin& origin, Blueprint& copy) const;
  // The copy's nodes are being added, from `first` on.
  void NoteCopy(const Origin& origin, Fitting fitting, const Blueprint& copy, uint32_t first);

  // The same two steps for any one command.
  Status Check(const Command& command, bool in_subgraph) const;
  void Note(const Command& command, uint32_t node, bool in_subgraph);

 private:
  struct Signal {
    uint32_t node;
    bool in_subgraph;
  };

  std::map<Origin, Fitting, std::owner_less<>> last_;      // With `after` for the next copy.
  std::map<std::pair<Handle, uint64_t>, Signal> signals_;  // The first of each value.
};

}  // namespace acceld::client
