#include "daemon/worker/import.h"

namespace acceld::worker {

template <typename Work>
void Import::Map(Work work) {
  context_.OnDevice(device_, std::move(work),
                    [self = shared_from_this()](Result<MemoryPtr> memory) {
                      self->failure_ = memory.status();
                      if (memory.ok()) self->memory_ = *std::move(memory);
                      self->mapped_.clear();
                    });
}

std::shared_ptr<Import> Import::Open(Context& context, DeviceIndex device, posix::Fd fd,
                                     uint64_t size, bool frozen) {
  auto import = std::make_shared<Import>(context, device, size, frozen);
  import->Map([fd = std::move(fd), size, frozen](backend::Device& opened) {
    return opened.Import(fd.get(), size, !frozen);
});
return import;
}  // namespace acceld::worker

std::shared_ptr<Import> Import::Scratch(Context& context, uint64_t size) {
  auto import = std::make_shared<Import>(context, context.devices.first_host(), size, false);
  import->Map([size](backend::Device& host) -> Result<MemoryPtr> {
    const posix::Fd fd = TRY(host.Allocate(size));
  return host.Import(fd.get(), size, true);
});
return import;
}

Import::Import(Context& context, DeviceIndex device, uint64_t size, bool frozen)
    : context_(context),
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
  Pending<MemoryPtr>& attachment = attachments_[device];
  if (!attachment.result) {
    context_.Start(attachment, shared_from_this(), device,
                   [own = memory_.get()](backend::Device& other) { return other.Attach(*own); });
    return std::nullopt;
  }
  if (!attachment.result->ok()) return attachment.result->status();
  return (**attachment.result)->address();
}

void Import::Freeze(Latch latch) {
  frozen_ = true;
  if (!memory_ && failure_.ok()) mapped_.push_back(std::move(latch));
}

}  // namespace acceld::worker
