// A finalized graph in the client: its launches' tickets, and the updates that wait for the next.
// The worker has only handles, which it resolves when a launch runs, so this keeps them open.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "clientlib/src/graph/shifts.h"
#include "clientlib/src/graph/usage.h"

namespace acceld::client {

// A node whose device has been chosen.
struct PlacedNode {
  std::shared_ptr<const Command> command;
  const Incarnation* incarnation;  // Of the command's kernel, or null.
  std::string label;
  bool updated = false;  // Since the last launch.
};

// Safe across threads.
class Executable {
 public:
  // What the worker has been told.
  struct Parts {
    std::vector<PlacedNode> nodes;
    Usage usage;
    Shifts shifts;
  };

  Executable(Parts parts, std::unique_ptr<Hold> hold, uint64_t worker);

  Connection& connection() const { return connection_; }

  // Blocks while the queue is full. A launch that is refused takes no ticket, and one that
  // a failed queue refuses is the last.
  Status Launch(Queue& queue, std::span<const acceld_view> views,
                std::span<const BoundValue> bound);

  // The places in a ring that the next launch takes, beside those for its bound values.
  uint64_t room() const { return room_.load(); }

  // Replaces the command of a node that does `op` with what `change` makes of it.
  using Change = std::function<Result<Command>(Scope scope, const Command& old)>;
  Status Update(uint32_t node, shm::Op op, const Change& change);

 private:
  Result<Command> CheckUpdate(const PlacedNode& node, shm::Op op, const Change& change) const;
  Status CheckWritable();
  // Fills batch_ and written_.
  Status Encode(const Queue& queue, std::span<const acceld_view> views,
                std::span<const BoundValue> bound);
  // Both return false if batch_ has to wait for room.
  Result<bool> Push(Queue& queue);
  Result<bool> Submit(Queue& queue, const Effects& effects);
  void Commit(std::span<const BoundValue> bound);

  Connection& connection_;
  uint64_t worker_;
  std::atomic<uint64_t> room_;

  std::mutex mutex_;
  std::vector<PlacedNode> nodes_;
  Usage usage_;
  Shifts shifts_;
  uint64_t ticket_ = 0;
  uint64_t freezes_seen_ = 0;
  std::vector<uint32_t> updated_;
  bool failed_ = false;  // A failed queue has refused a launch, which the worker never learns.
  // Kept between launches, which then allocate nothing.
  std::vector<shm::WireCommand> batch_;
  std::vector<BufferId> written_;

  std::unique_ptr<Hold> hold_;  // Last, so that it is released before what it names.
};

// Fails in the name of the first node that writes a buffer which has become read-only.
Status CheckNodesWritable(std::span<const PlacedNode> nodes);

}  // namespace acceld::client
