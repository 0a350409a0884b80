#include "clientlib/src/command.h"

#include "backends/vendors.h"

namespace acceld::client {
namespace {

// Of a view that has been checked.
Operand OperandOf(const acceld_view& view, uint64_t reach, Access access) {
  return {access, static_cast<uint32_t>(SlotOf(view).value_or(0)),
          view.buffer != nullptr ? view.buffer->shared_from_this() : nullptr, view.offset, reach};
}

Result<Operand> ReadArgument(Scope scope, const acceld_argument& argument) {
  if (argument.kind == ACCELD_ARGUMENT_SCALAR) {
    if (argument.data == nullptr) return NullArgument();
    if (argument.size > limits::kArgumentBytes) {
      return Fail(Code::kInvalidArgument, "it has more than ", limits::kArgumentBytes, " bytes");
    }
    return Operand{.size = argument.size,
                   .scalar = {static_cast<const char*>(argument.data), argument.size}};
  }
  if (argument.kind != ACCELD_ARGUMENT_VIEW && argument.kind != ACCELD_ARGUMENT_IN) {
    return Fail(Code::kInvalidArgument, "it is of no known kind");
  }
  const acceld_view& view = argument.view;
  const Access access = argument.kind == ACCELD_ARGUMENT_VIEW ? Access::kWrite : Access::kRead;
  TRY(scope.CheckView(view, Access::kRead));
  if (access == Access::kWrite && view.buffer != nullptr && !view.buffer->thought_writable()) {
    return Fail(Code::kPermissionDenied,
                "the buffer is read-only: if the kernel only reads it, pass it as in(view)");
  }
  return OperandOf(view, view.size, access);
}

Result<Operand> ReadArgument(Scope scope, const acceld_argument& argument, size_t index) {
  Result<Operand> operand = ReadArgument(scope, argument);
  if (!operand.ok()) return operand.status().In(Cat("argument ", index));
  return operand;
}

Status CheckSignature(const Signature& signature, std::span<const Operand> arguments) {
  TRY(CheckArgumentCount(signature, arguments.size()));
  for (size_t i = 0; i < arguments.size(); ++i) {
    TRY(arguments[i].is_view()
            ? CheckViewArgument(signature, i)
            : CheckScalarArgument(signature, i, std::as_bytes(std::span(arguments[i].scalar))));
  }
  return {};
}

// Any of the incarnations may come to run it.
Status CheckSignatures(const Command& command) {
  for (const Incarnation& incarnation : command.kernel->incarnations()) {
    TRY(incarnation.Blame(CheckSignature(incarnation.signature, command.operands)));
  }
  return {};
}

Status SetGeometry(Command& command, const acceld_geometry& given) {
  command.geometry = {std::to_array(given.grid), std::to_array(given.block), given.shared_bytes};
  return CheckGeometry(command.geometry);
}

Status SetArguments(Scope scope, Command& command, std::span<const acceld_argument> arguments) {
  TRY(CheckArgumentCount(std::nullopt, arguments.size()));
  command.operands.reserve(arguments.size());
  uint64_t bytes = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Operand& added = command.operands.emplace_back(TRY(ReadArgument(scope, arguments[i], i)));
    bytes += added.is_view() ? sizeof(uint64_t) : added.size;
  }
  if (bytes <= limits::kArgumentBytes) return {};
  return Fail(Code::kInvalidArgument, "a kernel's arguments have at most ", limits::kArgumentBytes,
              " bytes, not ", bytes);
}

Status ReplaceArguments(Scope scope, Command& command, size_t first,
                        std::span<const acceld_argument> arguments) {
  if (!RangeFits(first, arguments.size(), command.operands.size())) {
    return Fail(Code::kInvalidArgument, "it has ", command.operands.size(), " arguments, and not ",
                arguments.size(), " from ", first, " on");
  }
  const auto describe = [](const Operand& operand) {
    return operand.is_view() ? "a view" : Cat("a scalar of ", operand.size, " bytes");
  };
  for (size_t i = first; i < first + arguments.size(); ++i) {
    Operand& old = command.operands[i];
    Operand given = TRY(ReadArgument(scope, arguments[i - first], i));
    if (given.is_view() != old.is_view() || given.scalar.size() != old.scalar.size()) {
      return Fail(Code::kInvalidArgument, "argument ", i, " is ", describe(old),
                  ", and cannot become ", describe(given));
    }
    old = std::move(given);
  }
  return {};
}

}  // namespace

Result<Command> Command::Copy(Scope scope, const acceld_view& dst, const acceld_view& src,
                              const Shape* strided) {
  TRY(scope.CheckCopy(dst, src, strided));
  const Shape shape = strided != nullptr ? *strided : Shape::Contiguous(src.size);
  return Command{shm::Op::kCopy,
                 {OperandOf(dst, shape.dst_extent(), Access::kWrite),
                  OperandOf(src, shape.src_extent(), Access::kRead)},
                 shape};
}

Result<Command> Command::Fill(Scope scope, const acceld_view& dst, uint8_t value) {
  TRY(scope.CheckView(dst, Access::kWrite));
  return Command{shm::Op::kFill,
                 {OperandOf(dst, dst.size, Access::kWrite)},
                 Shape::Contiguous(dst.size),
                 value};
}

Result<Command> Command::OnTimeline(Scope scope, shm::Op op, std::shared_ptr<Timeline> timeline,
                                    uint64_t value) {
  TRY(scope.CheckTimeline(*timeline, op));
  if (op == shm::Op::kWait) timeline = timeline->ForWaiting();
  return Command{.op = op, .value = value, .timeline = std::move(timeline)};
}

Result<Command> Command::Launch(Scope scope, std::shared_ptr<const Kernel> kernel,
                                const acceld_geometry& geometry,
                                std::span<const acceld_argument> arguments) {
  Command command{.op = shm::Op::kKernel, .kernel = std::move(kernel)};
  const Incarnation& named = command.kernel->first();
  TRY(named.Blame(scope.CheckOwner(command.kernel->connection(), "module")));
  TRY(named.Blame(SetGeometry(command, geometry)));
  TRY(named.Blame(SetArguments(scope, command, arguments)));
  TRY(CheckSignatures(command));
  return command;
}

Result<Command> Command::WithGeometry(const acceld_geometry& replacement) const {
  Command changed = *this;
  TRY(kernel->first().Blame(SetGeometry(changed, replacement)));
  return changed;
}

Result<Command> Command::WithArguments(Scope scope, size_t first,
                                       std::span<const acceld_argument> replacements) const {
  Command changed = *this;
  TRY(kernel->first().Blame(ReplaceArguments(scope, changed, first, replacements)));
  TRY(CheckSignatures(changed));
  return changed;
}

Result<const Incarnation*> Command::Place(std::string_view device) const {
  if (!kernel) return nullptr;
  const Incarnation* incarnation = TRY(kernel->For(device));
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i].buffer) continue;
    const Status reached = CheckReach(VendorOf(device), *operands[i].buffer);
    if (!reached.ok()) return incarnation->Blame(reached.In(Cat("argument ", i)));
  }
  return incarnation;
}

uint64_t Command::room() const {
  if (!kernel) return 1;
  uint64_t room = 1;
  for (const Operand& argument : operands)
    room += argument.is_view() ? 1 : ScalarRoom(argument.size);
  return room;
}

void Command::Encode(const Incarnation* incarnation, std::vector<shm::WireCommand>& wire) const {
  if (kernel) {
    wire.push_back(
        shm::KernelHead(incarnation->module->handle(), incarnation->index, geometry, room() - 1));
    for (const Operand& argument : operands) {
      if (argument.is_view()) {
        wire.push_back(shm::ViewFollower(argument.handle(), argument.offset, argument.size,
                                         argument.access == Access::kWrite));
      } else {
        shm::AppendScalar(std::as_bytes(std::span(argument.scalar)), wire);
      }
    }
  } else if (op == shm::Op::kCopy) {
    const Operand& dst = operands[0];
    const Operand& src = operands[1];
    wire.push_back({op, {dst.handle(), src.handle(), dst.offset, src.offset, shape}});
  } else if (op == shm::Op::kFill) {
    wire.push_back({op, {operands[0].handle(), {}, operands[0].offset, value, shape}});
  } else {
    wire.push_back({op, {.target = timeline ? timeline->handle() : Handle{}, .operand = value}});
  }
}

const char* Command::noun() const {
  switch (op) {
    case shm::Op::kCopy:
      return "copy";
    case shm::Op::kFill:
      return "fill";
    case shm::Op::kWait:
      return "wait";
    case shm::Op::kSignal:
      return "signal";
    case shm::Op::kKernel:
      return "kernel";
    default:
      return "empty";
  }
}

Status CheckReach(std::string_view vendor, const Buffer& buffer) {
  if (buffer.withheld()) {
    return Fail(
        Code::kPermissionDenied,
        "the buffer is another tenant's, which a kernel could write: copy it to a buffer of "
        "your own, or have it exported as mappable");
  }
  const std::string_view home = VendorOf(buffer.device());
  if (home == vendor || home == backend::kHost) return {};
  return Fail(Code::kInvalidArgument, "a ", vendor, " kernel cannot reach a buffer on ",
              buffer.device(), ": copy it to the kernel's device");
}

}  // namespace acceld::client
