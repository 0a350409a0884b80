// A GPU with a Context, behind the device interface. A vendor adds streams, modules and graphs, and
// says how the GPU comes to address others' memory.
#pragma once

#include <memory>

#include "backends/gpu/context.h"
#include "backends/gpu/device_base.h"
#include "backends/gpu/memory.h"

namespace acceld::backend::gpu {

class Device : public DeviceBase {
 public:
  // The result is a DeviceMemory.
  Result<std::unique_ptr<Memory>> Import(int fd, uint64_t size, bool writable) override;
  Result<std::unique_ptr<Memory>> ImportNative(std::span<const std::byte> handle, uint64_t offset,
                                               uint64_t size) final;
  Result<std::unique_ptr<Memory>> Attach(const Memory& foreign) final;

 protected:
  explicit Device(std::shared_ptr<const Context> context) : context_(std::move(context)) {}

  const std::shared_ptr<const Context>& context() const { return context_; }

 private:
  // The two cases of Attach, for memory that is not empty. A peer's keeps its addresses by default.
  virtual Result<std::unique_ptr<Memory>> AttachHost(const Memory& host) = 0;
  virtual Result<std::unique_ptr<Memory>> AttachPeer(const DeviceMemory& memory);

  Result<posix::Fd> AllocateZeroed(uint64_t size) final;

  std::shared_ptr<const Context> context_;
};

}  // namespace acceld::backend::gpu
