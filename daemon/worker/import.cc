#include "daemon/worker/import.h"

namespace acceld::worker {

void Import::Map(std::function<Result<MemoryPtr>(backend::Device&)> work) {
  context_.OnDevice(device_, std::move(work),
                    [self = shared_from_this()](Result<MemoryPtr> memory) {
                      self->failure_ = memory.status();
                      if (memory.ok()) self->memory_ = *std::move(memory);
                      self->mapped_.clear();
                    });
}

std::shared_ptr<Import> Import::Open(Context& context, DeviceIndex device, posix::Fd fd,
                                     uint64_t size, bool frozen) {
  auto buffer = std::make_shared<Import>(context, device, size, frozen);
  const auto file = std::make_shared<const posix::Fd>(std::move(fd));
  buffer->Map([=](backend::Device& opened) { return opened.Import(file->get(), size, !frozen); });
  return buffer;
}

std::shared_ptr<Import> Import::Scratch(Context& context, DeviceIndex device, uint64_t size) {
  auto scratch = std::make_shared<Import>(context, device, size, false);
  scratch->Map([size, on_host = scratch->on_host()](backend::Device& opened) -> Result<MemoryPtr> {
    if (!on_host) return opened.AllocateStaging(size);
    const posix::Fd fd = TRY(opened.Allocate(size));
    return opened.Import(fd.get(), size, true);
  });
  return scratch;
}

Import::Import(Context& context, DeviceIndex device, uint64_t size, bool frozen)
    : context_(context),
      serial_(++context.last_import),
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
  if (device == device_ || (on_host_ && context_.devices.is_host(device))) return address();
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
