#include "daemon/worker/kernel_command.h"

#include "daemon/worker/module.h"

namespace acceld::worker {
namespace {

// Its steps return false while something is being mapped.
class ArgumentReader {
 public:
  ArgumentReader(KernelCommand& command, DeviceIndex device, Bindings& bindings, bool slots_open)
      : command_(command),
        signature_(command.launch.kernel->signature()),
        device_(device),
        bindings_(bindings),
        slots_open_(slots_open) {}

  Result<bool> Read(shm::WireSpan followers) {
    backend::Arguments& arguments = command_.launch.arguments;
    const size_t count = Count(followers);
    TRY(CheckArgumentCount(signature_, count));
    arguments.Reserve(count);
    std::vector<std::byte> scalar;
    uint64_t total = 0;
    bool ready = true;
    while (!followers.empty()) {
      const size_t index = arguments.size();
      if (followers.front().op == shm::Op::kView) {
        TRY(CheckViewArgument(signature_, index));
        const Result<std::optional<backend::Address>> address =
            AddressOf(followers.front().operands);
        if (!address.ok()) return address.status().In(Cat("argument ", index));
        ready &= address->has_value();
        const backend::Address value = address->value_or(0);
        arguments.Add(std::as_bytes(std::span(&value, 1)));
        followers = followers.subspan(1);
      } else {
        TRY(shm::TakeScalar(followers, scalar));
        TRY(CheckScalarArgument(signature_, index, scalar));
        arguments.Add(scalar);
      }
      total += arguments[index].size();
    }
    if (total <= limits::kArgumentBytes) return ready;
    return Fail(Code::kInvalidArgument, "its arguments take more than ", limits::kArgumentBytes,
                " bytes");
  }

 private:
  // Steps as Read does, wherever that succeeds.
  static size_t Count(shm::WireSpan followers) {
    size_t count = 0;
    for (size_t at = 0; at < followers.size(); ++count) {
      const auto& [op, operands] = followers[at];
      const bool is_long = op == shm::Op::kScalar && operands.offset > 0;
      at += is_long ? (operands.offset - 1) / shm::kScalarPartBytes + 1 : 1;
    }
    return count;
  }

  Result<std::optional<backend::Address>> AddressOf(const shm::Operands& view) {
    if (slots_open_ && shm::SlotOf(view.target)) return backend::Address{0};
    const BindingPtr* binding = TRY(bindings_.Find(view.target));
    if (binding == nullptr) return std::nullopt;
    Import* buffer = (*binding)->buffer.get();
    if (buffer == nullptr) return Fail(Code::kInvalidArgument, "the handle is not a buffer's");
    if (view.operand != 0 && !(*binding)->writable()) {
      return Fail(Code::kPermissionDenied, "the buffer is read-only");
    }
    TRY(CheckRange(view.offset, view.shape.block, buffer->size()));
    command_.used.push_back(binding);
    const Result<std::optional<backend::Address>> base = buffer->AddressOn(device_);
    if (!base.ok()) {
      return Fail(Code::kFailedPrecondition, "the kernel's device cannot reach its buffer (",
                  base.status().message(), "): copy it to that device first");
    }
    return *base ? std::optional(**base + view.offset) : std::nullopt;
  }

  KernelCommand& command_;
  const Signature& signature_;
  DeviceIndex device_;
  Bindings& bindings_;
  bool slots_open_;
};

}  // namespace

Result<std::optional<KernelCommand>> KernelCommand::Check(shm::WireSpan wire, DeviceIndex device,
                                                          Bindings& bindings, bool slots_open) {
  const shm::Operands& head = wire.front().operands;
  const BindingPtr* binding = TRY(bindings.Find(head.target));
  if (binding == nullptr) return std::nullopt;
  Module* module = (*binding)->module.get();
  if (module == nullptr) return Fail(Code::kInvalidArgument, "the handle is not a module's");

  KernelCommand command{
      {nullptr, shm::GeometryOf(wire.front())}, TRY(module->Title(head.operand)), {binding}};
  const auto complete = [&]() -> Result<bool> {
    command.launch.kernel = TRY(module->KernelOn(device, head.operand));
    if (command.launch.kernel == nullptr) return false;
    TRY(CheckGeometry(command.launch.geometry));
    TRY(command.launch.kernel->Check(command.launch.geometry));
    return ArgumentReader(command, device, bindings, slots_open).Read(wire.subspan(1));
  };
  const Result<bool> ready = complete();
  if (!ready.ok()) return ready.status().In(*command.title);
  if (!*ready) return std::nullopt;
  return command;
}

}  // namespace acceld::worker
