// A copy, fill, wait or signal that has been checked, whether it came from a ring or a graph.
#pragma once

#include "daemon/worker/bindings.h"
#include "daemon/worker/plan.h"
#include "proto/shm/command.h"

namespace acceld::worker {

inline Status NoSuchOpcode(shm::Op op) {
  return Fail(Code::kInvalidArgument, "there is no opcode ", static_cast<int>(op));
}

// Its bindings are ready and of the right kind, allow what it does, and hold its ranges.
class Command {
 public:
  // Returns `use(command)`, or 0 while a binding is not ready, or what is wrong with the command.
  // The command borrows its bindings from the table: to keep one past the turn, copy it.
  template <typename Use>
  static Result<uint64_t> Check(const shm::WireCommand& wire, Bindings& bindings, const Use& use) {
    if (wire.op < shm::Op::kCopy || wire.op > shm::Op::kSignal) return NoSuchOpcode(wire.op);
    const Handle source_handle =
        wire.op == shm::Op::kCopy ? wire.operands.source : wire.operands.target;
    const BindingPtr* target = bindings.FindReady(wire.operands.target);
    const BindingPtr* source = bindings.FindReady(source_handle);
    if (target == nullptr || source == nullptr) [[unlikely]] {
      TRY(bindings.Prepare(wire.operands.target));
      TRY(bindings.Prepare(source_handle));
      return uint64_t{0};
    }
    const Command command(wire, *target, *source);
    TRY(command.is_transfer() ? command.CheckTransfer() : command.CheckTimeline());
    return use(command);
  }

  shm::Op op() const { return wire_.op; }
  bool is_transfer() const { return op() == shm::Op::kCopy || op() == shm::Op::kFill; }
  // The destination buffer, or the timeline.
  const BindingPtr& target() const { return target_; }
  Handle target_handle() const { return wire_.operands.target; }
  // Of a copy. Otherwise the target again.
  const BindingPtr& source() const { return source_; }
  // The timeline's value, or the fill's byte.
  uint64_t value() const { return wire_.operands.operand; }

  // Of a transfer.
  Piece whole() const { return WholeOf(wire_); }
  static Piece WholeOf(const shm::WireCommand& transfer) {
    const shm::Operands& of = transfer.operands;
    const bool copy = transfer.op == shm::Op::kCopy;
    return {of.offset,
            copy ? of.operand : of.offset,
            {copy ? of.shape.count : 1, of.shape.block, of.shape.dst_stride, of.shape.src_stride}};
  }

 private:
  Command(const shm::WireCommand& wire, const BindingPtr& target, const BindingPtr& source)
      : wire_(wire), target_(target), source_(source) {}

  Status CheckTimeline() const {
    if (!target_->timeline)
      return Fail(Code::kInvalidArgument, "a buffer or a program stands for a timeline");
    if (op() == shm::Op::kSignal && !target_->may_write) {
      return Fail(Code::kPermissionDenied, "this client may only wait for the timeline");
    }
    return {};
  }

  Status CheckTransfer() const {
    const Import* dst = target_->buffer.get();
    const Import* src = source_->buffer.get();
    if (dst == nullptr || src == nullptr) {
      return Fail(Code::kInvalidArgument, "a timeline or a program stands for a buffer");
    }
    if (!target_->writable()) {
      return Fail(Code::kPermissionDenied, "the destination is read-only");
    }
    const auto [dst_offset, src_offset, shape] = whole();
    TRY(CheckRange(dst_offset, 0, dst->size()));
    TRY(CheckRange(src_offset, 0, src->size()));
    return CheckCopy(shape, {dst_offset, dst->size() - dst_offset},
                     {src_offset, src->size() - src_offset}, dst == src);
  }

  const shm::WireCommand& wire_;
  const BindingPtr& target_;
  const BindingPtr& source_;
};

}  // namespace acceld::worker
