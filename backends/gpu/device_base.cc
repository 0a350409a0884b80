#include "backends/gpu/device_base.h"

#include "proto/posix/memory.h"

namespace acceld::backend::gpu {

Result<posix::Fd> DeviceBase::Allocate(uint64_t size) {
  // Drivers have no empty allocations, and Import never looks at this descriptor.
  return size == 0 ? posix::CreateSharedMemory("acceld-empty", 0) : AllocateZeroed(size);
}

Result<std::unique_ptr<Stream>> DeviceBase::CreateStream() {
  return MakeBatchStream(TRY(OpenStream()));
}

Status DeviceBase::Zero(NativeStream& stream, Address address, uint64_t size) {
  TRY(stream.Fill(address, size, 0));
  TRY(stream.Mark());
  while (TRY(stream.Reached()) == 0) stream.Await(1);
  return {};
}

}  // namespace acceld::backend::gpu
