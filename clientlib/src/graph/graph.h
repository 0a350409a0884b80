// A graph while it is being built. The daemon knows nothing of it until it is finalized.
#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "clientlib/src/command.h"
#include "clientlib/src/graph/unroller.h"
#include "proto/shm/graph.h"

namespace acceld::client {

struct Node {
  // A subgraph's nodes lie between two empty ones, and the last stands for the whole.
  enum class Role : uint8_t { kPlain, kEntry, kExit };

  std::shared_ptr<const Command> command;
  std::string device;  // As it was given.
  std::string label;
  Role role = Role::kPlain;
  uint32_t back_to_entry = 0;  // Of an exit.
};

// What a graph's nodes do with one timeline, in the first launch's values.
struct TimelineUse {
  void Merge(const TimelineUse& other);
  // To the values of a later copy of a subgraph. A step that was set then covers all the copies.
  void Shift(uint64_t by);

  uint64_t width() const { return highest - lowest; }
  // Whether it waits for 0 and then signals. The 0 stands for the end of the launch before.
  bool carries() const { return lowest == 0 && lowest_signal.value_or(0) != 0; }
  // The least step. All 2^64 values allow one launch whatever the step, so that is one short.
  uint64_t span() const { return carries() || width() == UINT64_MAX ? width() : width() + 1; }
  uint64_t Step() const { return std::max(step, span()); }
  Status CheckStep(uint64_t wanted) const;

  std::shared_ptr<Timeline> timeline;
  uint64_t lowest;
  uint64_t highest;
  std::optional<uint64_t> lowest_signal{};
  uint64_t step = 0;  // 0 for the span.
};

// A graph at one moment, with its subgraphs flattened.
struct Blueprint {
  std::vector<Node> nodes;
  std::vector<shm::GraphEdge> edges;
  std::unordered_map<Handle, TimelineUse> timelines;
  uint64_t commands = 0;  // Heads and followers.
  uint64_t text_bytes = 0;
};

// Safe across threads. A call that fails changes nothing.
class Graph : public std::enable_shared_from_this<Graph> {
 public:
  explicit Graph(std::shared_ptr<Client> client) : client_(std::move(client)) {}

  Client& client() const { return *client_; }
  Connection& connection() const { return client_->connection(); }
  Scope scope() const { return Scope::OfGraph(connection()); }
  uint32_t size() const { return size_.load(); }

  // These two take the failure to make a command too, since only they know the node's number.
  Result<uint32_t> Add(const acceld_node_spec& spec, Result<Command> command);
  // Adds it to the queue's chain.
  Result<uint32_t> Record(const Queue& queue, Result<Command> command);

  Result<uint32_t> AddSubgraph(const acceld_node_spec& spec, const Graph& inner);
  Result<uint32_t> NodeIn(uint32_t subgraph, uint32_t inner) const;

  Status AddEdge(uint32_t from, uint32_t to);
  Status SetDevice(uint32_t node, const char* device);
  Status SetStep(const Timeline& timeline, uint64_t step);

  Result<Blueprint> Snapshot() const;

 private:
  struct Growth {
    uint64_t nodes = 0, edges = 0, commands = 0, timelines = 0, text_bytes = 0;
  };
  // A recorded wait or signal.
  struct Meeting {
    uint32_t node;
    Handle queue;
  };

  Result<std::unique_lock<std::mutex>> Lock() const;
  Status CheckNode(uint32_t node) const;
  Status CheckGrowth(const Growth& growth) const;
  Status CheckSpec(const acceld_node_spec& spec, Growth growth) const;
  Result<uint32_t> AddLocked(const acceld_node_spec& spec, Result<Command> command);
  uint32_t Append(Node node, std::span<const acceld_node> after);
  void Note(const TimelineUse& use);
  void JoinRecordings(std::vector<shm::GraphEdge>& edges) const;

  std::shared_ptr<Client> client_;
  std::atomic<uint32_t> size_ = 0;
  mutable std::mutex mutex_;
  Blueprint plan_;
  Unroller unroller_;
  std::unordered_map<Handle, uint32_t> tails_;  // Of each queue that has recorded.
  std::vector<Meeting> waits_;
  std::vector<Meeting> signals_;
};

Status NoSuchNode(uint32_t node, size_t nodes);

}  // namespace acceld::client
