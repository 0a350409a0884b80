#include "daemon/worker/import.h"

namespace acceld::worker {

std::shared_ptr<Import> Import::Open(Context& context, DeviceIndex device, uint64_t size,
                                     bool frozen, Mapper mapper) {
  auto self = std::make_shared<Import>(context, device, size, frozen);
  context.OnDevice(device, std::move(mapper), [self](Result<MemoryPtr> memory) {
    self->failure_ = memory.status();
    if (memory.ok()) self->memory_ = *std::move(memory);
    self->mapped_.clear();
  });
  return self;
}

std::shared_ptr<Import> Import::Scratch(Context& context, DeviceIndex device, uint64_t size) {
  const bool on_host = context.devices.is_host(device);
  return Open(context, device, size, false, [=](backend::Device& opened) -> Result<MemoryPtr> {
    if (!on_host) return opened.AllocateStaging(size);
    const posix::Fd fd = TRY(opened.Allocate(size));
    return opened.Import(fd.get(), size, true);
  });
}

std::shared_ptr<Import> Import::Withheld(Context& context, DeviceIndex device, uint64_t size,
                                         Fetcher fetcher) {
  auto self = std::make_shared<Import>(context, device, size, true);
  self->on_host_ = false;
  self->fetcher_ = std::move(fetcher);
  return self;
}

Import::Import(Context& context, DeviceIndex device, uint64_t size, bool frozen)
    : context_(context),
      serial_(++context.last_serial),
      device_(device),
      on_host_(context.devices.is_host(device)),
      size_(size),
      frozen_(frozen) {}

Import::~Import() {
  context_.offload.Run(
      [attachments = std::move(attachments_), memory = std::move(memory_)]() mutable {
        attachments.clear();
        memory.reset();
      },
      [latches = std::move(unmapped_)] {});
}

Result<std::optional<backend::Address>> Import::AddressOn(DeviceIndex device) {
  if (fetcher_) {
    return Fail(Code::kPermissionDenied,
                "it is another tenant's, and this client's worker runs its code");
  }
  if (device == device_ || (on_host_ && context_.devices.is_host(device))) return address();
  const Devices& devices = context_.devices;
  if (!on_host_ && !devices.is_peer(device, device_)) {
    return Fail(Code::kFailedPrecondition, devices.id(device), " has no peer access to ",
                devices.id(device_));
  }
  const auto attach = [own = memory_.get()](backend::Device& other) { return other.Attach(*own); };
  const MemoryPtr* attached = TRY(context_.Reach(attachments_[device], *this, device, attach));
  if (attached == nullptr) return std::nullopt;
  return (*attached)->address();
}

void Import::Freeze(Latch latch) {
  frozen_ = true;
  if (!memory_ && failure_.ok()) mapped_.push_back(std::move(latch));
}

}  // namespace acceld::worker
