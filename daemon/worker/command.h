// A command that has been checked. Nothing else from a client reaches a backend.
#pragma once

#include "daemon/worker/bindings.h"
#include "daemon/worker/plan.h"
#include "proto/shm/ring.h"

namespace acceld::worker {

// Its bindings are ready and of the right kind, allow what it does, and hold its ranges. It borrows
// them from the table: whoever keeps it past the current turn copies them.
class Command {
 public:
  // Nothing yet while a binding is not ready.
  static Result<std::optional<Command>> Check(const shm::WireCommand& wire, Bindings& bindings);

  shm::Op op() const { return op_; }
  // The destination buffer, or the timeline.
  const BindingPtr& target() const { return *target_; }
  // Of a copy. For a fill, the destination again.
  const BindingPtr& source() const { return *source_; }
  // Of a copy or a fill.
  const Piece& whole() const { return whole_; }
  // The timeline's value, or the fill's byte.
  uint64_t value() const { return value_; }

 private:
  Command(const shm::WireCommand& wire, const BindingPtr* target, const BindingPtr* source);

  Status CheckTimeline() const;
  Status CheckTransfer() const;

  shm::Op op_;
  const BindingPtr* target_;
  const BindingPtr* source_;
  Piece whole_;
  uint64_t value_;
};

}  // namespace acceld::worker
