#include "backends/cuda/device.h"

#include "backends/cuda/memory.h"
#include "backends/cuda/stream.h"
#include "proto/posix/memory.h"

namespace acceld::backend::cuda {
namespace {

// Memory that needs nothing undone when its user lets go of it.
class Alias final : public Memory {
 public:
  explicit Alias(const Memory& memory)
      : Memory(memory.address(), memory.size(), memory.writable()) {}

  bool on_host() const override { return false; }
};

class CudaDevice final : public Device {
 public:
  CudaDevice(std::shared_ptr<const Context> context, Pins& pins)
      : context_(std::move(context)), pins_(pins) {}

  Result<posix::Fd> Allocate(uint64_t size) override {
    // The driver has no empty allocations, and Import never looks at this descriptor.
    if (size == 0) return posix::CreateSharedMemory("acceld-empty", 0);
    if (!RangeFits(size, context_->granularity(), UINT64_MAX)) {
      return Fail(Code::kResourceExhausted, "no GPU holds ", FormatSize(size));
    }
    const Allocation allocation = TRY(Allocation::Create(*context_, size));
    TRY(Zero(allocation, size));
    return allocation.Export();
  }

  Result<std::unique_ptr<Memory>> Import(int fd, uint64_t size, bool writable) override {
    return TRY(DeviceMemory::Import(*context_, fd, size, writable));
  }

  Result<std::unique_ptr<Memory>> Attach(const Memory& foreign) override {
    if (foreign.size() == 0) return std::make_unique<Alias>(foreign);
    if (foreign.on_host()) return pins_.Pin(context_, foreign);
    const auto* memory = dynamic_cast<const DeviceMemory*>(&foreign);
    if (memory == nullptr) {
      return Fail(Code::kUnimplemented, "a CUDA device cannot address another vendor's memory");
    }
    const Gpu& gpu = context_->gpu();
    const Gpu& owner = memory->context().gpu();
    int reachable = 0;
    TRY(CUDA_CALL(context_->driver(), cuDeviceCanAccessPeer, &reachable, gpu.handle, owner.handle));
    if (reachable == 0) {
      return Fail(Code::kUnimplemented, gpu.uuid, " has no peer access to ", owner.uuid);
    }
    TRY(memory->OpenTo(*context_));
    return std::make_unique<Alias>(foreign);
  }

  Result<std::unique_ptr<Stream>> CreateStream() override {
    return MakeBatchStream(TRY(CreateNativeStream(*context_)));
  }

  // A millisecond or two over PCIe, beside which the gap between pieces is small.
  uint64_t piece_bytes() const override { return 64 * kMiB; }

 private:
  // The padding too, since whoever holds the descriptor can read it.
  Status Zero(const Allocation& allocation, uint64_t size) {
    const auto memory = TRY(DeviceMemory::Map(*context_, allocation, size, /*writable=*/true));
    const auto stream = TRY(CreateNativeStream(*context_));
    TRY(stream->Fill(memory->address(), memory->extent(), 0));
    TRY(stream->Mark());
    while (TRY(stream->Reached()) == 0) stream->Await(1);
    return {};
  }

  std::shared_ptr<const Context> context_;
  Pins& pins_;
};

}  // namespace

std::unique_ptr<Device> MakeDevice(std::shared_ptr<const Context> context, Pins& pins) {
  return std::make_unique<CudaDevice>(std::move(context), pins);
}

}  // namespace acceld::backend::cuda
