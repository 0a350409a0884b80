#include "backends/hip/device.h"

#include "backends/gpu/device.h"
#include "backends/gpu/pages.h"
#include "backends/hip/module.h"
#include "backends/hip/stream.h"

namespace acceld::backend::hip {
namespace {

class Pinned final : public Memory {
 public:
  Pinned(const Context& context, gpu::Pages pages, Address address, const Memory& host)
      : Memory(address, host.size(), host.writable()),
        context_(context),
        pages_(std::move(pages)) {}
  Pinned(const Pinned&) = delete;
  ~Pinned() override { context_.Unpin(pages_.get()).Ignore(); }

  bool on_host() const override { return false; }

 private:
  const Context& context_;
  gpu::Pages pages_;
};

// The runtime takes memory to belong to the GPU that was current when it was imported or pinned,
// and moves a copy that involves another GPU's memory to that GPU's null stream, where the other
// operand is out of reach. So each GPU imports and pins for itself, at addresses of its own.
class HipDevice final : public gpu::Device {
 public:
  explicit HipDevice(const std::shared_ptr<const Context>& context)
      : gpu::Device(context), context_(*context) {}

  Result<std::unique_ptr<Memory>> Import(int fd, uint64_t size, bool writable) override {
    auto memory = TRY(gpu::Device::Import(fd, size, writable));
    if (size > 0) static_cast<gpu::DeviceMemory&>(*memory).Keep(TRY(posix::Fd::Duplicate(fd)));
    return memory;
  }

  Result<std::unique_ptr<Module>> Load(const Image& image) override {
    return LoadModule(context_, image.bytes);
  }

 private:
  Result<std::unique_ptr<Memory>> AttachHost(const Memory& host) override {
    gpu::Pages pages = TRY(gpu::MapAgain(host));
    TRY(context_.Pin(pages.get(), host.size(), host.writable()));
    const Result<Address> address = context_.AddressOfPinned(pages.get());
    if (!address.ok()) context_.Unpin(pages.get()).Ignore();
    TRY(address.status());
    return std::make_unique<Pinned>(context_, std::move(pages), *address, host);
  }

  Result<std::unique_ptr<Memory>> AttachPeer(const gpu::DeviceMemory& memory) override {
    return gpu::Device::Import(memory.kept().get(), memory.size(), memory.writable());
  }

  Result<std::unique_ptr<NativeStream>> OpenStream() override {
    return CreateNativeStream(context_);
  }

  const Context& context_;
};

}  // namespace

std::unique_ptr<Device> MakeDevice(const std::shared_ptr<const Context>& context) {
  return std::make_unique<HipDevice>(context);
}

}  // namespace acceld::backend::hip
