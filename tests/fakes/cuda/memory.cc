// Virtual memory management, registered host memory, and the plain allocators on top of them.
#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "tests/fakes/cuda/state.h"

namespace acceld::fake::cuda {
namespace {

using Handle = CUmemGenericAllocationHandle;

int DeviceAt(const CUmemLocation& location) {
  Require(location.type == CU_MEM_LOCATION_TYPE_DEVICE, "the location must be a device");
  return cuda::DeviceAt(location.id);
}

int DeviceOf(const CUmemAllocationProp& properties) {
  Require(state().machine.shares_memory, "the device lacks virtual memory management",
          CUDA_ERROR_NOT_SUPPORTED);
  Require(properties.type == CU_MEM_ALLOCATION_TYPE_PINNED, "the type must be PINNED");
  Require(properties.win32HandleMetaData == nullptr, "there are Windows attributes");
  return DeviceAt(properties.location);
}

Handle NewHandle(Vram vram, bool exportable) {
  return state().allocations.Add(std::make_shared<Allocation>(
      Allocation{std::make_shared<const Vram>(std::move(vram)), exportable}));
}

CUresult GetInfo(size_t* free, size_t* total) {
  *total = state().machine.device_bytes;
  *free = *total - UsedBytes(state().board, CurrentContext().device);
  return CUDA_SUCCESS;
}

CUresult GetGranularity(size_t* granularity, const CUmemAllocationProp* properties,
                        CUmemAllocationGranularity_flags /*which*/) {
  DeviceOf(*properties);
  *granularity = kGranularity;
  return CUDA_SUCCESS;
}

CUresult Create(Handle* handle, size_t size, const CUmemAllocationProp* properties,
                uint64_t flags) {
  Require(flags == 0, "the flags must be 0");
  Require(size > 0 && size % kGranularity == 0, "the size must be a multiple of the granularity");
  *handle = NewHandle(Vram::Allocate(state().board, DeviceOf(*properties), size),
                      properties->requestedHandleTypes == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  return CUDA_SUCCESS;
}

CUresult Release(Handle handle) {
  state().allocations.Remove(handle);
  return CUDA_SUCCESS;
}

CUresult Export(void* fd, Handle handle, CUmemAllocationHandleType type, uint64_t flags) {
  const auto allocation = state().allocations.Get(handle);
  Require(flags == 0, "the flags must be 0");
  Require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && allocation->exportable,
          "this type of handle was not requested when the memory was created");
  *static_cast<int*>(fd) = allocation->vram->Export();
  return CUDA_SUCCESS;
}

CUresult Import(Handle* handle, void* fd, CUmemAllocationHandleType type) {
  Require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, "the type must be a descriptor");
  const int descriptor = static_cast<int>(reinterpret_cast<intptr_t>(fd));
  // cuda.h names no error for this, so it is the one that is easiest to mistake for a lost context.
  if (!Vram::IsExported(state().board, descriptor)) return CUDA_ERROR_UNKNOWN;
  Vram vram = Vram::Import(state().board, descriptor);
  const std::vector<int>& visible = state().visible;
  if (std::count(visible.begin(), visible.end(), vram.device()) == 0) {
    return CUDA_ERROR_INVALID_DEVICE;
  }
  *handle = NewHandle(std::move(vram), /*exportable=*/false);
  return CUDA_SUCCESS;
}

CUresult AddressReserve(CUdeviceptr* address, size_t size, size_t alignment, CUdeviceptr /*hint*/,
                        uint64_t flags) {
  Require(flags == 0, "the flags must be 0");
  Require(size > 0 && size % posix::PageBytes() == 0, "the size must be a multiple of a page");
  Require((alignment & (alignment - 1)) == 0, "the alignment must be a power of two");
  Require(alignment <= kGranularity, "the fake does not model so large an alignment");
  *address = state().memory.Reserve(size);
  return CUDA_SUCCESS;
}

CUresult AddressFree(CUdeviceptr address, size_t size) {
  state().memory.Free(address, size);
  return CUDA_SUCCESS;
}

CUresult Map(CUdeviceptr address, size_t size, size_t offset, Handle handle, uint64_t flags) {
  Require(offset == 0 && flags == 0, "the offset and the flags must be 0");
  const auto vram = state().allocations.Get(handle)->vram;
  // No call tells an importer the size, so it can only try.
  if (size > vram->size()) return CUDA_ERROR_INVALID_VALUE;
  state().memory.Map(address, size, vram);
  return CUDA_SUCCESS;
}

CUresult Unmap(CUdeviceptr address, size_t size) {
  state().memory.Unmap(address, size);
  return CUDA_SUCCESS;
}

CUresult SetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc* grants, size_t count) {
  Require(count > 0, "there are no locations");
  for (size_t i = 0; i < count; ++i) {
    const Access access = grants[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE ? Access::kReadWrite
                          : grants[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READ    ? Access::kRead
                                                                                : Access::kNone;
    const int device = DeviceAt(grants[i].location);
    if (!state().memory.IsWithinReach(address, size, device)) return CUDA_ERROR_INVALID_DEVICE;
    state().memory.SetAccess(address, size, device, access);
  }
  return CUDA_SUCCESS;
}

CUresult HostRegister(void* host, size_t size, unsigned flags) {
  const bool read_only = (flags & CU_MEMHOSTREGISTER_READ_ONLY) != 0;
  if (read_only && !state().machine.pins_read_only) return CUDA_ERROR_NOT_SUPPORTED;
  Require((flags & CU_MEMHOSTREGISTER_DEVICEMAP) != 0, "the fake models only mapped registrations");
  const int device = (flags & CU_MEMHOSTREGISTER_PORTABLE) != 0 ? -1 : CurrentContext().device;
  Require(state().memory.Pin(static_cast<std::byte*>(host), size, device,
                             read_only ? Access::kRead : Access::kReadWrite),
          "the range is registered already", CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  return CUDA_SUCCESS;
}

CUresult HostUnregister(void* host) {
  Require(state().memory.Unpin(static_cast<std::byte*>(host)), "no registered range starts there",
          CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
  return CUDA_SUCCESS;
}

CUresult HostGetDevicePointer(CUdeviceptr* address, void* host, unsigned flags) {
  Require(flags == 0, "the flags must be 0");
  *address = state().memory.DeviceAddressOf(static_cast<std::byte*>(host), CurrentContext().device);
  return CUDA_SUCCESS;
}

CUresult PointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
    const auto extent = state().plain.ExtentOf(address);
    if (!extent) return CUDA_ERROR_INVALID_VALUE;
    const std::vector<int>& visible = state().visible;
    *static_cast<int*>(value) = static_cast<int>(
        std::find(visible.begin(), visible.end(), extent->device) - visible.begin());
    return CUDA_SUCCESS;
  }
  Require(attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE, "the fake does not model this attribute");
  const int device =
      state().memory.Resolve(CurrentContext().device, address, 1, Access::kRead).device;
  if (device == Operand::kPageable) return CUDA_ERROR_INVALID_VALUE;
  *static_cast<unsigned*>(value) =
      device == Operand::kPinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  return CUDA_SUCCESS;
}

void Remember(uint64_t address, uint64_t size) {
  const std::lock_guard lock(state().mutex);
  state().plain_sizes.emplace(address, size);
}

// Returns the size.
uint64_t Forget(uint64_t address) {
  const std::lock_guard lock(state().mutex);
  const auto entry = state().plain_sizes.extract(address);
  Require(!entry.empty(), "nothing was allocated there");
  return entry.mapped();
}

CUresult Alloc(CUdeviceptr* address, size_t size) {
  *address = state().plain.Allocate(CurrentContext().device, size);
  return CUDA_SUCCESS;
}

CUresult Free(CUdeviceptr address) {
  state().plain.Free(address);
  return CUDA_SUCCESS;
}

CUresult GetAddressRange(CUdeviceptr* base, size_t* size, CUdeviceptr address) {
  const auto extent = state().plain.ExtentOf(address);
  if (!extent) return CUDA_ERROR_NOT_FOUND;
  *base = extent->base;
  *size = extent->size;
  return CUDA_SUCCESS;
}

CUresult IpcGetHandle(CUipcMemHandle* handle, CUdeviceptr base) {
  const auto shared = state().plain.Share(base);
  if (!shared) return CUDA_ERROR_INVALID_VALUE;
  *handle = std::bit_cast<CUipcMemHandle>(*shared);
  return CUDA_SUCCESS;
}

CUresult IpcOpenHandle(CUdeviceptr* base, CUipcMemHandle handle, unsigned flags) {
  Require(flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, "the flag for peer access must be given");
  const auto opened =
      state().plain.Open(CurrentContext().device, std::bit_cast<PlainMemory::Handle>(handle));
  if (!opened) return CUDA_ERROR_INVALID_VALUE;
  *base = *opened;
  return CUDA_SUCCESS;
}

CUresult IpcCloseHandle(CUdeviceptr base) {
  state().plain.Close(base);
  return CUDA_SUCCESS;
}

CUresult HostAlloc(void** host, size_t size, unsigned flags) {
  *host = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (*host == MAP_FAILED) throw OutOfMemory();
  Remember(reinterpret_cast<uintptr_t>(*host), size);
  return HostRegister(*host, size, flags | CU_MEMHOSTREGISTER_DEVICEMAP);
}

CUresult FreeHost(void* host) {
  const uint64_t size = Forget(reinterpret_cast<uintptr_t>(host));
  HostUnregister(host);
  munmap(host, size);
  return CUDA_SUCCESS;
}

}  // namespace

std::vector<Entry> MemoryEntries() {
  return {
      FAKE_CUDA_ENTRY(cuMemAlloc, 3020, kContext, Alloc),
      FAKE_CUDA_ENTRY(cuMemFree, 3020, kContext, Free),
      FAKE_CUDA_ENTRY(cuMemGetAddressRange, 3020, kContext, GetAddressRange),
      FAKE_CUDA_ENTRY(cuIpcGetMemHandle, 4010, kContext, IpcGetHandle),
      FAKE_CUDA_ENTRY(cuIpcOpenMemHandle, 11000, kContext, IpcOpenHandle),
      FAKE_CUDA_ENTRY(cuIpcCloseMemHandle, 4010, kContext, IpcCloseHandle),
      FAKE_CUDA_ENTRY(cuMemHostAlloc, 2020, kContext, HostAlloc),
      FAKE_CUDA_ENTRY(cuMemFreeHost, 2000, kContext, FreeHost),
      FAKE_CUDA_ENTRY(cuMemGetInfo, 3020, kContext, GetInfo),
      FAKE_CUDA_ENTRY(cuMemGetAllocationGranularity, 10020, kInit, GetGranularity),
      FAKE_CUDA_ENTRY(cuMemCreate, 10020, kHealth, Create),
      FAKE_CUDA_ENTRY(cuMemRelease, 10020, kHealth, Release),
      FAKE_CUDA_ENTRY(cuMemExportToShareableHandle, 10020, kHealth, Export),
      FAKE_CUDA_ENTRY(cuMemImportFromShareableHandle, 10020, kHealth, Import),
      FAKE_CUDA_ENTRY(cuMemAddressReserve, 10020, kHealth, AddressReserve),
      FAKE_CUDA_ENTRY(cuMemAddressFree, 10020, kHealth, AddressFree),
      FAKE_CUDA_ENTRY(cuMemMap, 10020, kHealth, Map),
      FAKE_CUDA_ENTRY(cuMemUnmap, 10020, kHealth, Unmap),
      FAKE_CUDA_ENTRY(cuMemSetAccess, 10020, kHealth, SetAccess),
      FAKE_CUDA_ENTRY(cuMemHostRegister, 6050, kContext, HostRegister),
      FAKE_CUDA_ENTRY(cuMemHostUnregister, 4000, kContext, HostUnregister),
      FAKE_CUDA_ENTRY(cuMemHostGetDevicePointer, 3020, kContext, HostGetDevicePointer),
      FAKE_CUDA_ENTRY(cuPointerGetAttribute, 4000, kContext, PointerGetAttribute),
  };
}

}  // namespace acceld::fake::cuda
