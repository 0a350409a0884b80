#include "backends/cuda/context.h"

#include <bit>

namespace acceld::backend::cuda {
namespace {

std::string UuidText(const CUuuid& uuid) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "GPU";
  for (size_t i = 0; i < sizeof uuid.bytes; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    const auto byte = static_cast<unsigned char>(uuid.bytes[i]);
    text += {kDigits[byte / 16], kDigits[byte % 16]};
  }
  return text;
}

}  // namespace

CUmemAllocationProp Gpu::MemoryProperties() const {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = ordinal;
  return properties;
}

Result<std::vector<Gpu>> VisibleGpus(const Driver& driver) {
  int count = 0;
  TRY(CUDA_CALL(driver, cuDeviceGetCount, &count));
  std::vector<Gpu> gpus;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice handle = 0;
    CUuuid uuid{};
    TRY(CUDA_CALL(driver, cuDeviceGet, &handle, ordinal));
    TRY(CUDA_CALL(driver, cuDeviceGetUuid, &uuid, handle));
    gpus.push_back({handle, ordinal, UuidText(uuid)});
  }
  return gpus;
}

Result<int> Attribute(const Driver& driver, const Gpu& gpu, CUdevice_attribute which) {
  int value = 0;
  TRY(CUDA_CALL(driver, cuDeviceGetAttribute, &value, which, gpu.handle));
  return value;
}

Result<bool> HasPeerAccess(const Driver& driver, const Gpu& user, const Gpu& owner) {
  int reachable = 0;
  TRY(CUDA_CALL(driver, cuDeviceCanAccessPeer, &reachable, user.handle, owner.handle));
  return reachable != 0;
}

Result<uint64_t> Granularity(const Driver& driver, const Gpu& gpu) {
  for (const CUdevice_attribute needed :
       {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING,
        CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
        CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED}) {
    if (TRY(Attribute(driver, gpu, needed)) == 0) {
      return Fail(Code::kUnimplemented, gpu.uuid,
                  " cannot share memory between processes: it lacks CUDA's virtual memory "
                  "management with file descriptors");
    }
  }
  const CUmemAllocationProp properties = gpu.MemoryProperties();
  size_t granularity = 0;
  TRY(CUDA_CALL(driver, cuMemGetAllocationGranularity, &granularity, &properties,
                CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  return granularity;
}

Result<std::shared_ptr<const Context>> Context::Retain(const Driver& driver,
                                                       std::string_view uuid) {
  std::vector<Gpu> gpus = TRY(VisibleGpus(driver));
  for (Gpu& gpu : gpus) {
    if (gpu.uuid != uuid) continue;
    const uint64_t granularity = TRY(Granularity(driver, gpu));
    CUcontext handle = nullptr;
    TRY(CUDA_CALL(driver, cuDevicePrimaryCtxRetain, &handle, gpu.handle));
    return std::shared_ptr<const Context>(new Context(driver, std::move(gpu), granularity, handle));
  }
  return Fail(Code::kNotFound, "this process cannot see ", Printable(uuid),
              ": check CUDA_VISIBLE_DEVICES, and which GPUs its container is given");
}

Context::~Context() { driver_.cuDevicePrimaryCtxRelease(gpu_.handle); }

Result<gpu::Handle> Context::Create(uint64_t extent) const {
  const CUmemAllocationProp properties = gpu_.MemoryProperties();
  CUmemGenericAllocationHandle handle = 0;
  TRY(CUDA_CALL_IN(*this, cuMemCreate, &handle, extent, &properties, 0));
  return handle;
}

Result<gpu::Handle> Context::Import(int fd) const {
  CUmemGenericAllocationHandle handle = 0;
  // The driver takes the descriptor's value, not its address.
  TRY(CUDA_CALL_IN(*this, cuMemImportFromShareableHandle, &handle,
                   reinterpret_cast<void*>(intptr_t{fd}),
                   CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
  return handle;
}

Result<int> Context::Export(gpu::Handle handle) const {
  int fd = -1;
  TRY(CUDA_CALL_IN(*this, cuMemExportToShareableHandle, &fd, handle,
                   CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
  return fd;
}

Status Context::Release(gpu::Handle handle) const {
  return CUDA_CALL_IN(*this, cuMemRelease, handle);
}

Result<Address> Context::Reserve(uint64_t extent) const {
  CUdeviceptr address = 0;
  TRY(CUDA_CALL_IN(*this, cuMemAddressReserve, &address, extent, granularity(), 0, 0));
  return address;
}

Status Context::Free(Address address, uint64_t extent) const {
  return CUDA_CALL_IN(*this, cuMemAddressFree, address, extent);
}

Status Context::Map(Address address, uint64_t extent, gpu::Handle handle) const {
  return CUDA_CALL_IN(*this, cuMemMap, address, extent, 0, handle, 0);
}

Status Context::Unmap(Address address, uint64_t extent) const {
  return CUDA_CALL_IN(*this, cuMemUnmap, address, extent);
}

Status Context::Grant(Address address, uint64_t extent, bool writable) const {
  CUmemAccessDesc access{};
  access.location = gpu_.MemoryProperties().location;
  access.flags = writable ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ;
  return CUDA_CALL_IN(*this, cuMemSetAccess, address, extent, &access, 1);
}

Result<bool> Context::Reaches(const gpu::Context& owner) const {
  return HasPeerAccess(driver_, gpu_, static_cast<const Context&>(owner).gpu_);
}

Status Context::Pin(void* host, uint64_t size, bool writable) const {
  const unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                         (writable ? 0 : CU_MEMHOSTREGISTER_READ_ONLY);
  return CUDA_CALL_IN(*this, cuMemHostRegister, host, size, flags);
}

Status Context::Unpin(void* host) const { return CUDA_CALL_IN(*this, cuMemHostUnregister, host); }

Result<Address> Context::AddressOfPinned(void* host) const {
  CUdeviceptr address = 0;
  TRY(CUDA_CALL_IN(*this, cuMemHostGetDevicePointer, &address, host, 0));
  return address;
}

Status Context::Synchronize() const { return CUDA_CALL_IN(*this, cuCtxSynchronize); }

Result<gpu::Extent> Context::ExtentOf(Address address) const {
  CUdeviceptr base = 0;
  size_t size = 0;
  int owner = 0;
  TRY(CUDA_CALL_IN(*this, cuPointerGetAttribute, &owner, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                   address));
  TRY(CUDA_CALL_IN(*this, cuMemGetAddressRange, &base, &size, address));
  return gpu::Extent{base, size, owner};
}

Result<gpu::IpcHandle> Context::Share(Address base) const {
  CUipcMemHandle handle{};
  TRY(CUDA_CALL_IN(*this, cuIpcGetMemHandle, &handle, base));
  return std::bit_cast<gpu::IpcHandle>(handle);
}

Result<Address> Context::OpenShared(const gpu::IpcHandle& handle) const {
  CUdeviceptr base = 0;
  TRY(CUDA_CALL_IN(*this, cuIpcOpenMemHandle, &base, std::bit_cast<CUipcMemHandle>(handle),
                   CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
  return base;
}

Status Context::CloseShared(Address base) const {
  return CUDA_CALL_IN(*this, cuIpcCloseMemHandle, base);
}

Result<bool> Context::IsCapturing(void* stream) const {
  CUstreamCaptureStatus status{};
  TRY(CUDA_CALL_IN(*this, cuStreamIsCapturing, static_cast<CUstream>(stream), &status));
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

Status Context::WaitForWord(void* stream, Address word, uint64_t value) const {
  return CUDA_CALL_IN(*this, cuStreamWaitValue64, static_cast<CUstream>(stream), word, value,
                      CU_STREAM_WAIT_VALUE_GEQ);
}

Status Context::WriteWord(void* stream, Address word, uint64_t value) const {
  return CUDA_CALL_IN(*this, cuStreamWriteValue64, static_cast<CUstream>(stream), word, value,
                      CU_STREAM_WRITE_VALUE_DEFAULT);
}

// A query reports an earlier fault. In the default mode it would also end other threads' captures.
Status Context::CheckAlive() const {
  return With([&]() -> Status {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    TRY(CUDA_CALL(driver_, cuThreadExchangeStreamCaptureMode, &mode));
    const CUresult result = driver_.cuStreamQuery(CU_STREAM_PER_THREAD);
    driver_.cuThreadExchangeStreamCaptureMode(&mode);
    return result == CUDA_ERROR_NOT_READY ? Status() : driver_.Check(result, "cuStreamQuery");
  });
}

}  // namespace acceld::backend::cuda
