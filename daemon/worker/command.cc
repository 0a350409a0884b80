#include "daemon/worker/command.h"

namespace acceld::worker {

using shm::Op;

Result<std::optional<Command>> Command::Check(const shm::WireCommand& wire, Bindings& bindings) {
  if (wire.op < Op::kCopy || wire.op > Op::kSignal) {
    return Fail(Code::kInvalidArgument, "there is no opcode ", static_cast<int>(wire.op));
  }
  // Looks for both before giving up, so that the broker is asked for them together.
  const BindingPtr* target = TRY(bindings.Find(wire.operands.target));
  const BindingPtr* source =
      wire.op == Op::kCopy ? TRY(bindings.Find(wire.operands.source)) : target;
  if (target == nullptr || source == nullptr) return std::nullopt;

  const Command command(wire, target, source);
  TRY(wire.op == Op::kWait || wire.op == Op::kSignal ? command.CheckTimeline()
                                                     : command.CheckTransfer());
  return command;
}

Command::Command(const shm::WireCommand& wire, const BindingPtr* target, const BindingPtr* source)
    : op_(wire.op),
      target_(target),
      source_(source),
      whole_{wire.operands.offset, wire.operands.operand, wire.operands.shape},
      value_(wire.operands.operand) {
  if (op_ == Op::kFill) {
    whole_ = {whole_.dst_offset, whole_.dst_offset, Shape::Contiguous(whole_.shape.block)};
  }
}

Status Command::CheckTimeline() const {
  if (!target()->timeline) return Fail(Code::kInvalidArgument, "a buffer stands for a timeline");
  if (op_ == Op::kSignal && !target()->may_write) {
    return Fail(Code::kPermissionDenied, "this client may only wait for the timeline");
  }
  return {};
}

Status Command::CheckTransfer() const {
  const Import* dst = target()->buffer.get();
  const Import* src = source()->buffer.get();
  if (dst == nullptr || src == nullptr) {
    return Fail(Code::kInvalidArgument, "a timeline stands for a buffer");
  }
  if (!target()->may_write || dst->frozen()) {
    return Fail(Code::kPermissionDenied, "the destination is read-only");
  }
  TRY(CheckRange(whole_.dst_offset, 0, dst->size()));
  TRY(CheckRange(whole_.src_offset, 0, src->size()));
  return CheckCopy(whole_.shape, {whole_.dst_offset, dst->size() - whole_.dst_offset},
                   {whole_.src_offset, src->size() - whole_.src_offset}, dst == src);
}

}  // namespace acceld::worker
