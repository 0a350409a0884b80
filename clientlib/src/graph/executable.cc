#include "clientlib/src/graph/executable.h"

namespace acceld::client {

Status CheckNodesWritable(std::span<const PlacedNode> nodes) {
  for (uint32_t i = 0; i < nodes.size(); ++i) {
    for (const Operand& operand : nodes[i].command->operands) {
      if (operand.access == Access::kWrite && operand.buffer &&
          !operand.buffer->thought_writable()) {
        return ReadOnly().In(shm::NodeName(i, nodes[i].label));
      }
    }
  }
  return {};
}

Executable::Executable(Parts parts, std::unique_ptr<Hold> hold, uint64_t worker)
    : connection_(hold->client().connection()),
      worker_(worker),
      room_(1 + parts.usage.slots()),
      nodes_(std::move(parts.nodes)),
      usage_(std::move(parts.usage)),
      shifts_(std::move(parts.shifts)),
      hold_(std::move(hold)) {
  shifts_.AddTo(usage_.footprint());
}

Status Executable::Launch(Queue& queue, std::span<const acceld_view> views,
                          std::span<const BoundValue> bound) {
  TRY(Scope::OfQueue(queue).CheckOwner(connection_, "executable"));
  TRY(connection_.CheckUsable());
  if (queue.HasOutlived(worker_)) {
    return Fail(Code::kAborted,
                "the executable was lost with its worker: build its graph again, with newly "
                "loaded modules and new timelines");
  }
  std::unique_lock lock(mutex_);
  while (true) {
    if (failed_ && !queue.failure())
      return Fail(Code::kFailedPrecondition,
                  "an earlier launch of the executable was refused by a failed queue: make "
                  "another, with new timelines for those that it signals");
    TRY(Encode(queue, views, bound));
    const Result<bool> pushed = Push(queue);
    if (!pushed.ok()) {
      // The outcome must not depend on whether the queue failed just before this call or after.
      if (const auto failure = queue.failure()) {
        failed_ = true;
        shifts_.FailSignals(*failure);
      }
      return pushed.status();
    }
    if (*pushed) break;
    // Without the lock: a launch on another queue may be what this one's commands wait for.
    const uint32_t room = batch_.size();
    lock.unlock();
    Status reserved = queue.Reserve(room, kForever);
    if (!reserved.ok() && !queue.failure()) return reserved;
    lock.lock();
  }
  Commit(bound);
  return {};
}

Status Executable::CheckWritable() {
  const uint64_t freezes = hold_->client().freezes();
  if (freezes != freezes_seen_ && usage_.WritesFrozenBuffer()) TRY(CheckNodesWritable(nodes_));
  freezes_seen_ = freezes;
  return {};
}

Status Executable::Encode(const Queue& queue, std::span<const acceld_view> views,
                          std::span<const BoundValue> bound) {
  if (views.size() != usage_.slots()) {
    return Fail(Code::kInvalidArgument, "the graph has ", usage_.slots(),
                usage_.slots() == 1 ? " slot" : " slots", ", but the launch binds ", views.size());
  }
  TRY(CheckWritable());
  batch_.clear();
  written_.clear();
  const auto head = [&](shm::Op op, uint64_t followers, uint32_t node) {
    batch_.push_back({op, {hold_->handle(), static_cast<Handle>(followers), node, ticket_}});
  };
  for (const uint32_t number : updated_) {
    const PlacedNode& node = nodes_[number];
    head(shm::Op::kUpdate, node.command->room(), number);
    node.command->Encode(node.incarnation, batch_);
  }
  head(shm::Op::kLaunch, views.size() + bound.size(), 0);
  const Scope scope = Scope::OfQueue(queue);
  for (size_t slot = 0; slot < views.size(); ++slot) {
    const acceld_view& view = views[slot];
    const Status fits = usage_.CheckBinding(scope, slot, view);
    if (!fits.ok()) return fits.In(Cat("slot ", slot));
    batch_.push_back(
        shm::ViewFollower(view.buffer->handle(), view.offset, view.size, usage_.Writes(slot)));
    if (usage_.Writes(slot)) written_.push_back(view.buffer->id());
  }
  return shifts_.Encode(ticket_, scope, bound, batch_);
}

Result<bool> Executable::Push(Queue& queue) {
  const auto footprint = usage_.footprint().VersionFor(queue.handle());
  const bool pushed = TRY(Submit(queue, {written_, &footprint}));
  if (pushed) usage_.footprint().NoteLaunch(queue.handle(), footprint);
  return pushed;
}

Result<bool> Executable::Submit(Queue& queue, const Effects& effects) {
  if (batch_.size() <= shm::kRingSlots) return queue.TrySubmitAll(batch_, effects);
  // These wait for room under the lock, since an update in the ring has claimed the ticket.
  const std::vector<shm::WireCommand> batch = std::move(batch_);
  for (shm::WireSpan rest = batch; !rest.empty();) {
    const shm::WireSpan command = rest.first(1 + rest.front().followers());
    rest = rest.subspan(command.size());
    TRY(queue.SubmitAll(command, rest.empty() ? effects : Effects{}));
  }
  return true;
}

void Executable::Commit(std::span<const BoundValue> bound) {
  shifts_.Commit(ticket_++, bound);
  if (updated_.empty()) return;
  for (const uint32_t node : updated_) nodes_[node].updated = false;
  updated_.clear();
  room_ = 1 + usage_.slots();
}

Result<Command> Executable::CheckUpdate(const PlacedNode& node, shm::Op op,
                                        const Change& change) const {
  if (node.command->op != op) {
    return Fail(Code::kInvalidArgument, "its kind is ", node.command->noun(), ", not ",
                Command{op}.noun());
  }
  Command command = TRY(change(Scope::OfGraph(connection_), *node.command));
  if (node.incarnation != nullptr) TRY(command.Place(node.incarnation->module->device()));
  for (const Operand& operand : command.operands) {
    if (operand.is_view() && !operand.buffer && operand.slot >= usage_.slots()) {
      return Fail(Code::kInvalidArgument, "an update cannot add slot ", operand.slot,
                  " to a graph that was finalized with ", usage_.slots());
    }
  }
  return command;
}

Status Executable::Update(uint32_t number, shm::Op op, const Change& change) {
  TRY(connection_.CheckUsable());
  // Before the lock, so that a buffer which only the old command holds is released after it.
  std::shared_ptr<const Command> old;
  const std::lock_guard lock(mutex_);
  if (number >= nodes_.size()) return NoSuchNode(number, nodes_.size());
  PlacedNode& node = nodes_[number];
  Result<Command> command = CheckUpdate(node, op, change);
  if (!command.ok()) return command.status().In(shm::NodeName(number, node.label));

  old = std::exchange(node.command, std::make_shared<const Command>(*std::move(command)));
  usage_.Add(*node.command, node.incarnation);
  usage_.Remove(*old, node.incarnation);
  if (!std::exchange(node.updated, true)) {
    updated_.push_back(number);
    room_ += 1 + node.command->room();
  }
  return {};
}

}  // namespace acceld::client
