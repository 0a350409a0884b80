#include "backends/level_zero/device.h"

#include <atomic>
#include <optional>

#include "backends/gpu/device_base.h"
#include "backends/gpu/pages.h"
#include "backends/level_zero/memory.h"
#include "backends/level_zero/module.h"
#include "backends/level_zero/stream.h"
#include "backends/level_zero/sysmem.h"

namespace acceld::backend::ze {
namespace {

class Allocated : public Memory {
 public:
  Allocated(Allocation allocation, uint64_t size, bool writable, bool on_host = false)
      : Memory(reinterpret_cast<Address>(allocation.get()), size, writable),
        allocation_(std::move(allocation)),
        on_host_(on_host) {}

  bool on_host() const override { return on_host_; }

 private:
  Allocation allocation_;
  bool on_host_;
};

// A pointer belongs to one context, so a peer imports the descriptor for itself.
struct Buffer final : Allocated {
  Buffer(Allocation allocation, uint64_t size, bool writable, const Gpu& gpu, posix::Fd fd)
      : Allocated(std::move(allocation), size, writable), gpu(gpu), fd(std::move(fd)) {}

  const Gpu& gpu;
  posix::Fd fd;
};

// Bases are destroyed last to first, so the driver lets go of the pages before they are unmapped.
struct MappedHostMemory final : gpu::Pages, Allocated {
  MappedHostMemory(gpu::Pages pages, Allocation allocation, const Memory& host)
      : gpu::Pages(std::move(pages)),
        Allocated(std::move(allocation), host.size(), host.writable()) {}
};

class ZeDevice final : public gpu::DeviceBase {
 public:
  ZeDevice(std::unique_ptr<const Context> context, Allocator allocator, Engines engines,
           Engines zeroing)
      : context_(std::move(context)),
        driver_(context_->driver()),
        allocator_(allocator),
        engines_(engines),
        zeroing_(zeroing) {}

  Result<std::unique_ptr<Memory>> Import(int fd, uint64_t size, bool writable) override {
    if (size == 0) return std::make_unique<Allocated>(nullptr, 0, writable);
    Allocation allocation = TRY(allocator_.Import(fd, size));
    posix::Fd kept = TRY(posix::Fd::Duplicate(fd));
    return std::make_unique<Buffer>(std::move(allocation), size, writable, context_->gpu(),
                                    std::move(kept));
  }

  Result<std::unique_ptr<Memory>> Attach(const Memory& foreign) override {
    if (foreign.size() == 0) return Import(-1, 0, foreign.writable());
    if (foreign.on_host()) return MapHostMemory(foreign);
    const auto* buffer = dynamic_cast<const Buffer*>(&foreign);
    if (buffer == nullptr) {
      return Fail(Code::kUnimplemented, "an Intel GPU cannot address another vendor's memory");
    }
    if (!TRY(CanAddress(driver_, context_->gpu(), buffer->gpu))) {
      return Fail(Code::kUnimplemented, context_->gpu().uuid, " has no peer access to ",
                  buffer->gpu.uuid);
    }
    return std::make_unique<Allocated>(TRY(allocator_.Import(buffer->fd.get(), foreign.size())),
                                       foreign.size(), foreign.writable());
  }

  Result<std::unique_ptr<Memory>> AllocateStaging(uint64_t size) override {
    return std::make_unique<Allocated>(TRY(allocator_.AllocateHost(size)), size, /*writable=*/true,
                                       /*on_host=*/true);
  }

  Result<std::unique_ptr<Module>> Load(const Image& image) override {
    return LoadModule(*context_, image);
  }

 private:
  // An engine runs one list at a time, so the streams are spread over all of them.
  Result<std::unique_ptr<NativeStream>> OpenStream() override {
    return CreateNativeStream(*context_, engines_, streams_++ % engines_.count);
  }

  Result<posix::Fd> AllocateZeroed(uint64_t size) override {
    Allocation allocation = TRY(allocator_.Allocate(size));
    const void* pointer = allocation.get();
    TRY(Zero(*TRY(CreateNativeStream(*context_, zeroing_, 0)), reinterpret_cast<Address>(pointer),
             RoundUp(size, kGranularity)));
    const std::optional<Identity> identity = TRY(Identify(*context_, pointer));
    posix::Fd fd = TRY(DescriptorOf(*context_, pointer));
    allocation.reset();
    if (TRY(Identify(*context_, pointer)) == identity) {
      return Fail(Code::kFailedPrecondition,
                  "the driver keeps exported memory for reuse, so two buffers could share bytes; "
                  "its cache of device allocations must be off");
    }
    return fd;
  }

  Result<std::unique_ptr<Memory>> MapHostMemory(const Memory& host) const {
    if (!context_->gpu().Has(sysmem::kExtension)) {
      return Fail(Code::kUnimplemented, "the GPU cannot address host buffers: its driver lacks ",
                  sysmem::kExtension);
    }
    // The driver maps an address only once in a process, so each GPU gets the pages at a new one.
    gpu::Pages pages = TRY(gpu::MapAgain(host));
    const uint64_t size = pages.get_deleter().size;
    const sysmem::Description range{sysmem::kStructureType, nullptr, pages.get(), size};
    Allocation allocation =
        TRY(allocator_.AllocateHost(size, &range, host.writable() ? 0 : sysmem::kReadOnly));
    return std::make_unique<MappedHostMemory>(std::move(pages), std::move(allocation), host);
  }

  std::unique_ptr<const Context> context_;
  const Driver& driver_;
  Allocator allocator_;
  Engines engines_;
  Engines zeroing_;
  std::atomic<uint32_t> streams_ = 0;
};

}  // namespace

Result<std::unique_ptr<Device>> MakeDevice(std::unique_ptr<const Context> context) {
  const Allocator allocator = TRY(Allocator::Create(*context));
  const Engines engines = TRY(FindComputeEngines(*context));
  // On an engine that runs kernels, an allocation would wait for them.
  const Engines zeroing = TRY(FindCopyEngines(*context)).value_or(engines);
  return std::make_unique<ZeDevice>(std::move(context), allocator, engines, zeroing);
}

}  // namespace acceld::backend::ze
