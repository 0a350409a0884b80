#include "daemon/worker/lowering.h"

#include "daemon/worker/command.h"
#include "daemon/worker/kernel_command.h"
#include "daemon/worker/route.h"

namespace acceld::worker {
namespace {

backend::Work WorkOf(const shm::WireCommand& wire, const Piece& piece, const Route& route) {
  const backend::Address to = route.dst + piece.dst_offset;
  if (wire.op == shm::Op::kCopy)
    return backend::Transfer{to, route.src + piece.src_offset, piece.shape};
  return backend::Filling{to, piece.shape.block, static_cast<uint8_t>(wire.operands.operand)};
}

std::optional<Lowered> FromTransfer(const shm::WireCommand& wire, const Command& command,
                                    DeviceIndex wanted, const Devices& devices) {
  Import& dst = *command.target()->buffer;
  Import& src = *command.source()->buffer;
  const bool is_copy = command.op() == shm::Op::kCopy;
  Plan plan(command.whole(), is_copy && &dst == &src);
  if (plan.done()) return Lowered{wanted, backend::NoWork()};
  const Piece piece = plan.Next(UINT64_MAX);
  if (plan.needs_scratch() || !plan.done()) return Lowered{wanted, std::nullopt};
  const Result<std::optional<Route>> route = FindRoute(devices, wanted, dst, src);
  if (!route.ok()) return Lowered{wanted, std::nullopt};
  if (!*route) return std::nullopt;
  return Lowered{(*route)->device,
                 WorkOf(wire, piece, **route),
                 {dst.device(), is_copy ? PathOf(dst, src) : Path::kFill, piece.shape.bytes()}};
}

}  // namespace

uint64_t Lowered::Traffic() const {
  if (const auto* fill = std::get_if<backend::Filling>(&*work)) return fill->size;
  const auto* copy = std::get_if<backend::Transfer>(&*work);
  if (copy == nullptr) return 0;
  // A slot's copy may be of any size until it is bound.
  const Shape& shape = copy->shape;
  return std::max(shape.bytes(),
                  std::min(shape.count, UINT64_MAX / Plan::kLeastRowCost) * Plan::kLeastRowCost);
}

Result<std::optional<Lowered>> Lowered::From(shm::WireSpan wire, DeviceIndex wanted,
                                             const Devices& devices, Bindings& bindings,
                                             bool slots_open) {
  const shm::WireCommand& head = wire.front();
  if (head.op == shm::Op::kEmpty) return Lowered{wanted, backend::NoWork()};
  if (head.op == shm::Op::kKernel) {
    auto kernel = TRY(KernelCommand::Check(wire, wanted, bindings, slots_open));
    if (!kernel) return std::nullopt;
    return Lowered{wanted, std::move(kernel->launch)};
  }
  if (slots_open && NamesSlot(head)) {
    const Piece whole = Command::WholeOf(head);
    TRY(CheckCopy(whole.shape, {0, UINT64_MAX}, {0, UINT64_MAX}, false));
    Plan plan(whole, false);
    return Lowered{wanted,
                   plan.done() ? backend::NoWork() : WorkOf(head, plan.Next(UINT64_MAX), {})};
  }
  std::optional<Lowered> lowered;
  TRY(Command::Check(head, bindings, [&](const Command& command) {
    lowered = FromTransfer(head, command, wanted, devices);
    return kCommandCost;
  }));
  return lowered;
}

}  // namespace acceld::worker
