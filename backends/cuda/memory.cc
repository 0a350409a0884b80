#include "backends/cuda/memory.h"

#include <fcntl.h>

#include "proto/base/sizes.h"

namespace acceld::backend::cuda {

Result<Allocation> Allocation::Create(const Context& context, uint64_t size) {
  const CUmemAllocationProp properties = context.gpu().MemoryProperties();
  CUmemGenericAllocationHandle handle = 0;
  TRY(CUDA_CALL_IN(context, cuMemCreate, &handle, RoundUp(size, context.granularity()), &properties,
                   0));
  return Allocation(context, handle);
}

Result<Allocation> Allocation::Import(const Context& context, int fd) {
  CUmemGenericAllocationHandle handle = 0;
  // The driver takes the descriptor's value, not its address.
  TRY(CUDA_CALL_IN(context, cuMemImportFromShareableHandle, &handle,
                   reinterpret_cast<void*>(intptr_t{fd}),
                   CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
  return Allocation(context, handle);
}

Allocation::~Allocation() {
  if (context_ != nullptr) CUDA_CALL_IN(*context_, cuMemRelease, handle_).Ignore();
}

Result<posix::Fd> Allocation::Export() const {
  int exported = -1;
  TRY(CUDA_CALL_IN(*context_, cuMemExportToShareableHandle, &exported, handle_,
                   CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
  posix::Fd fd(exported);
  fcntl(fd.get(), F_SETFD, FD_CLOEXEC);
  return fd;
}

Result<std::unique_ptr<DeviceMemory>> DeviceMemory::Map(const Context& context,
                                                        const Allocation& allocation, uint64_t size,
                                                        bool writable) {
  const uint64_t extent = RoundUp(size, context.granularity());
  CUdeviceptr address = 0;
  TRY(CUDA_CALL_IN(context, cuMemAddressReserve, &address, extent, context.granularity(), 0, 0));
  std::unique_ptr<DeviceMemory> memory(new DeviceMemory(context, address, size, writable));
  TRY(CUDA_CALL_IN(context, cuMemMap, address, extent, 0, allocation.handle(), 0));
  memory->mapped_ = true;
  TRY(memory->OpenTo(context));
  return memory;
}

Result<std::unique_ptr<DeviceMemory>> DeviceMemory::Import(const Context& context, int fd,
                                                           uint64_t size, bool writable) {
  if (size == 0) return std::unique_ptr<DeviceMemory>(new DeviceMemory(context, 0, 0, writable));
  return Map(context, TRY(Allocation::Import(context, fd)), size, writable);
}

DeviceMemory::~DeviceMemory() {
  if (mapped_) CUDA_CALL_IN(context_, cuMemUnmap, address(), extent()).Ignore();
  if (size() > 0) CUDA_CALL_IN(context_, cuMemAddressFree, address(), extent()).Ignore();
}

Status DeviceMemory::OpenTo(const Context& user) const {
  if (!mapped_) return {};
  CUmemAccessDesc access{};
  access.location = user.gpu().MemoryProperties().location;
  access.flags = writable() ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ;
  return CUDA_CALL_IN(user, cuMemSetAccess, address(), extent(), &access, 1);
}

uint64_t DeviceMemory::extent() const { return RoundUp(size(), context_.granularity()); }

}  // namespace acceld::backend::cuda
