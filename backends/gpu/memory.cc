#include "backends/gpu/memory.h"

#include <fcntl.h>

#include "backends/gpu/errors.h"
#include "proto/base/sizes.h"

namespace acceld::backend::gpu {

Result<Allocation> Allocation::Create(const Context& context, uint64_t size) {
  return Allocation(context, TRY(context.Create(RoundUp(size, context.granularity()))));
}

Result<Allocation> Allocation::Import(const Context& context, int fd) {
  return Allocation(context, TRY(context.Import(fd)));
}

Allocation::~Allocation() {
  if (context_ != nullptr) context_->Release(handle_).Ignore();
}

Result<posix::Fd> Allocation::Export() const {
  posix::Fd fd(TRY(context_->Export(handle_)));
  fcntl(fd.get(), F_SETFD, FD_CLOEXEC);
  return fd;
}

Result<std::unique_ptr<DeviceMemory>> DeviceMemory::Map(const Context& context,
                                                        const Allocation& allocation, uint64_t size,
                                                        bool writable) {
  const uint64_t extent = RoundUp(size, context.granularity());
  const Address address = TRY(context.Reserve(extent));
  std::unique_ptr<DeviceMemory> memory(new DeviceMemory(context, address, size, writable));
  TRY(context.Map(address, extent, allocation.handle()));
  memory->mapped_ = true;
  TRY(memory->OpenTo(context));
  return memory;
}

Result<std::unique_ptr<DeviceMemory>> DeviceMemory::Import(const Context& context, int fd,
                                                           uint64_t size, bool writable) {
  if (size == 0) return std::unique_ptr<DeviceMemory>(new DeviceMemory(context, 0, 0, writable));
  const Allocation allocation =
      TRY(BlameClient(context, Allocation::Import(context, fd),
                      "the descriptor is not of this GPU's exported memory"));
  return BlameClient(context, Map(context, allocation, size, writable),
                     "the memory is not of the size given, or is out of this GPU's reach");
}

DeviceMemory::~DeviceMemory() {
  if (mapped_) context_.Unmap(address(), extent()).Ignore();
  if (size() > 0) context_.Free(address(), extent()).Ignore();
}

Status DeviceMemory::OpenTo(const Context& user) const {
  return mapped_ ? user.Grant(address(), extent(), writable()) : Status();
}

uint64_t DeviceMemory::extent() const { return RoundUp(size(), context_.granularity()); }

}  // namespace acceld::backend::gpu
