// A GPU behind the device interface: its memory and its streams. A vendor adds modules and graphs.
#pragma once

#include <memory>

#include "backends/backend.h"
#include "backends/batch_stream.h"
#include "backends/gpu/context.h"
#include "backends/gpu/memory.h"
#include "backends/gpu/pins.h"

namespace acceld::backend::gpu {

class Device : public backend::Device {
 public:
  Result<posix::Fd> Allocate(uint64_t size) final;
  Result<std::unique_ptr<Memory>> Import(int fd, uint64_t size, bool writable) final;
  Result<std::unique_ptr<Memory>> ImportNative(std::span<const std::byte> handle, uint64_t offset,
                                               uint64_t size) final;
  Result<std::unique_ptr<Memory>> Attach(const Memory& foreign) final;
  Result<std::unique_ptr<Stream>> CreateStream() final;

  // A millisecond or two over PCIe, beside which the gap between pieces is small.
  uint64_t piece_bytes() const final { return 64 * kMiB; }

 protected:
  // `pins` is shared by the vendor's devices in this process, and outlives them.
  Device(std::shared_ptr<const Context> context, Pins& pins)
      : context_(std::move(context)), pins_(pins) {}

 private:
  // A stream that waits for no other, so that the transfers of several overlap.
  virtual Result<std::unique_ptr<NativeStream>> OpenStream() = 0;

  Status Zero(const Allocation& allocation, uint64_t size);

  std::shared_ptr<const Context> context_;
  Pins& pins_;
};

}  // namespace acceld::backend::gpu
