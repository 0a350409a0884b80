// Virtual memory management, registered host memory and the plain allocator.
#include <algorithm>
#include <cstring>

#include "tests/fakes/hip/state.h"

namespace acceld::fake::hip {
namespace {

int DeviceAt(const Location& location) {
  Require(location.type == kLocationDevice, "the location must be a device");
  return hip::DeviceAt(location.id);
}

int DeviceOf(const MemoryProperties& properties) {
  Require(state().machine.shares_memory, "the device lacks virtual memory management",
          kNotSupported);
  Require(properties.type == kAllocationPinned, "the type must be pinned");
  Require(properties.windows_attributes == nullptr && properties.flags == 0,
          "the fake does not model these properties");
  return DeviceAt(properties.location);
}

MemoryHandle NewHandle(Vram vram, bool exportable) {
  return state().allocations.Add(std::make_shared<Allocation>(
      Allocation{std::make_shared<const Vram>(std::move(vram)), exportable, CurrentDevice()}));
}

void RequireSharing() {
  Require(state().version >= Version(6, 2), "this release cannot share memory", kNotSupported);
}

// As in the real runtime, the wrong convention is a crash one way and a bad descriptor the other.
int DescriptorIn(const void* handle) {
  Require(handle != nullptr, "the descriptor is null");
  // Real releases of 7.0 have one version whichever they do. The fake's patch number tells.
  if (state().version > Version(7, 0)) return static_cast<int>(AddressOf(handle));
  int fd = 0;
  std::memcpy(&fd, handle, sizeof fd);
  return fd;
}

bool IsMapping(const void* pointer) {
  return state().memory.OwnerOf(AddressOf(pointer)) >= 0 &&
         !state().plain.ExtentOf(AddressOf(pointer));
}

}  // namespace

Error hipMemGetAllocationGranularity(size_t* granularity, const MemoryProperties* properties,
                                     int which) {
  return Serve(__func__, [&] {
    DeviceOf(*properties);
    Require(which == kGranularityMinimum, "the fake models only the minimum");
    *granularity = kGranularity;
  });
}

Error hipMemCreate(MemoryHandle* handle, size_t size, const MemoryProperties* properties,
                   Flags flags) {
  return Serve(__func__, [&] {
    Require(flags == 0, "the flags must be 0");
    Require(size > 0 && size % kGranularity == 0, "the size must be a multiple of the granularity");
    Require(DeviceOf(*properties) == CurrentDevice(),
            "ROCm 7 would allocate on the current device, and not on the one that is named");
    *handle = NewHandle(Vram::Allocate(state().board, CurrentDevice(), size),
                        properties->handle_type == kHandleIsDescriptor);
  });
}

Error hipMemRelease(MemoryHandle handle) {
  return Serve(__func__, [&] {
    auto allocation = state().allocations.Remove(handle);
    if (state().version < Version(7, 0)) state().leaked.Add(std::move(allocation));
  });
}

Error hipMemExportToShareableHandle(void* fd, MemoryHandle handle, int type, Flags flags) {
  return Serve(__func__, [&] {
    RequireSharing();
    const auto allocation = state().allocations.Get(handle);
    Require(flags == 0, "the flags must be 0");
    Require(type == kHandleIsDescriptor && allocation->exportable,
            "this type of handle was not requested when the memory was created");
    *static_cast<int*>(fd) = allocation->vram->Export();
  });
}

Error hipMemImportFromShareableHandle(MemoryHandle* handle, void* descriptor, int type) {
  return Serve(__func__, [&] {
    RequireSharing();
    Require(type == kHandleIsDescriptor, "the type must be a descriptor");
    try {
      Vram vram = Vram::Import(state().board, DescriptorIn(descriptor));
      // The real one takes any GPU's memory for the current one's, and fails when it is opened.
      const auto& islands = state().machine.islands;
      if (islands.at(vram.device()) != islands.at(CurrentDevice())) return kInvalidValue;
      *handle = NewHandle(std::move(vram), /*exportable=*/false);
      return kSuccess;
    } catch (const Breach&) {
      return kInvalidValue;  // Only the runtime can tell what a descriptor is.
    }
  });
}

Error hipMemAddressReserve(void** start, size_t size, size_t alignment, void* /*hint*/,
                           Flags flags) {
  return Serve(__func__, [&] {
    Require(flags == 0, "the flags must be 0");
    Require(size > 0 && size % kGranularity == 0, "the size must be a multiple of the granularity");
    Require((alignment & (alignment - 1)) == 0, "the alignment must be a power of two");
    Require(alignment <= kGranularity, "ROCm 6 would ignore the alignment");
    *start = reinterpret_cast<void*>(state().memory.Reserve(size));
  });
}

Error hipMemAddressFree(void* start, size_t size) {
  return Serve(__func__, [&] { state().memory.Free(AddressOf(start), size); });
}

Error hipMemMap(void* start, size_t size, size_t offset, MemoryHandle handle, Flags flags) {
  return Serve(__func__, [&] {
    Require(offset == 0 && flags == 0, "the offset and the flags must be 0");
    const auto allocation = state().allocations.Get(handle);
    // The real one keeps this failure to itself.
    if (size > allocation->vram->size()) return;
    state().memory.Map(AddressOf(start), size, allocation->vram);
    state().homes.Set(AddressOf(start), size, allocation->home);
  });
}

Error hipMemUnmap(void* start, size_t size) {
  return Serve(__func__, [&] { state().memory.Unmap(AddressOf(start), size); });
}

Error hipMemSetAccess(void* start, size_t size, const AccessGrant* grants, size_t count) {
  return Serve(__func__, [&] {
    Require(count == 1, "the fake models one location at a time");
    Require(grants->access == kAccessRead || grants->access == kAccessReadWrite,
            "the fake does not model this access");
    state().memory.SetAccess(AddressOf(start), size, DeviceAt(grants->location),
                             grants->access == kAccessRead ? Access::kRead : Access::kReadWrite);
  });
}

Error hipMemGetAccess(Flags* access, const Location* location, void* start) {
  return Serve(__func__, [&] {
    DeviceAt(*location);
    *access = 0;  // The fake models it only for a fresh mapping.
    return IsMapping(start) ? kSuccess : kInvalidValue;
  });
}

// Whatever the flags, it is for writing and for all devices.
Error hipHostRegister(void* host, size_t size, unsigned flags) {
  return Serve(__func__, [&] {
    Require(flags <= 15, "there are unknown flags");
    Require(state().memory.Pin(static_cast<std::byte*>(host), size, -1, Access::kReadWrite),
            "the range is registered already, which ROCm 6 would not notice");
    const int device = CurrentDevice();
    state().homes.Set(AddressOf(host), size, device);
    state().homes.Set(state().memory.DeviceAddressOf(static_cast<std::byte*>(host), device), size,
                      device);
  });
}

Error hipHostUnregister(void* host) {
  return Serve(__func__, [&] {
    // The real one waits for the device that registered the range.
    FinishDevice(CurrentDevice());
    Require(state().memory.Unpin(static_cast<std::byte*>(host)),
            "no registered range starts there");
  });
}

Error hipHostGetDevicePointer(void** start, void* host, unsigned flags) {
  return Serve(__func__, [&] {
    Require(flags == 0, "the flags must be 0");
    *start = reinterpret_cast<void*>(
        state().memory.DeviceAddressOf(static_cast<std::byte*>(host), CurrentDevice()));
  });
}

Error hipPointerGetAttribute(void* value, int attribute, void* pointer) {
  return Serve(__func__, [&] {
    const int device = state().memory.OwnerOf(AddressOf(pointer));
    if (device == Operand::kPageable) return kInvalidValue;
    const std::vector<int>& visible = state().visible;
    if (attribute == kPointerMemoryType) {
      *static_cast<int*>(value) = device == Operand::kPinned ? kHostMemory : kDeviceMemory;
    } else {
      Require(attribute == kPointerOrdinal && device >= 0,
              "the fake does not model this attribute");
      *static_cast<int*>(value) =
          static_cast<int>(std::find(visible.begin(), visible.end(), device) - visible.begin());
    }
    return kSuccess;
  });
}

Error hipMalloc(void** start, size_t size) {
  return Serve(__func__, [&] {
    *start = reinterpret_cast<void*>(state().plain.Allocate(CurrentDevice(), size));
  });
}

Error hipFree(void* start) {
  return Serve(__func__, [&] {
    FinishDevice(CurrentDevice());
    state().plain.Free(AddressOf(start));
  });
}

Error hipMemGetAddressRange(void** base, size_t* size, void* pointer) {
  return Serve(__func__, [&] {
    // The real one gives a mapping's own range, which the fake does not keep.
    const auto extent = IsMapping(pointer) ? PlainMemory::Extent{AddressOf(pointer), kGranularity}
                                           : state().plain.ExtentOf(AddressOf(pointer));
    if (!extent) return kNotFound;
    *base = reinterpret_cast<void*>(extent->base);
    *size = extent->size;
    return kSuccess;
  });
}

Error hipIpcGetMemHandle(IpcHandle* handle, void* base) {
  return Serve(__func__, [&] {
    Require(!IsMapping(base), "memory from hipMemMap could crash the kernel");
    const auto shared = state().plain.Share(AddressOf(base));
    if (shared) handle->bytes = *shared;
    return shared ? kSuccess : kInvalidValue;
  });
}

Error hipIpcOpenMemHandle(void** base, IpcHandle handle, unsigned flags) {
  return Serve(__func__, [&] {
    Require(flags == kIpcEnablesPeers, "the flag for peer access must be given");
    const auto opened = state().plain.Open(CurrentDevice(), handle.bytes);
    if (opened) *base = reinterpret_cast<void*>(*opened);
    return opened ? kSuccess : kInvalidValue;
  });
}

Error hipIpcCloseMemHandle(void* base) {
  return Serve(__func__, [&] {
    FinishDevice(CurrentDevice());
    state().plain.Close(AddressOf(base));
  });
}

}  // namespace acceld::fake::hip
