#include "backends/hip/context.h"

#include "backends/hip/two_way_handle.h"

namespace acceld::backend::hip {
namespace {

// "GPU-" and the 16 digits that rocminfo prints, where they tell GPUs apart. Some GPUs have "XX" in
// their place, and the partitions of one, which are its PCI functions, may all have the same.
std::string UuidText(const Uuid& uuid, std::string_view pci_address) {
  std::string_view digits(uuid.text.data(), uuid.text.size());
  digits = digits.substr(0, digits.find_first_not_of("0123456789abcdef"));
  if (digits.size() < uuid.text.size()) return Cat("GPU-XX-", pci_address);
  return pci_address.ends_with(".0") ? Cat("GPU-", digits) : Cat("GPU-", digits, '-', pci_address);
}

// Of the memory that acceld allocates: on the GPU, and shareable as a descriptor.
MemoryProperties PropertiesFor(int ordinal) {
  return {kAllocationPinned, kHandleIsDescriptor, {kLocationDevice, ordinal}};
}

MemoryHandle Native(gpu::Handle handle) { return reinterpret_cast<MemoryHandle>(handle); }

class OpenGpu final : public Context {
 public:
  OpenGpu(const Runtime& runtime, const Gpu& gpu, uint64_t granularity)
      : Context(runtime, gpu, granularity) {}

  Result<gpu::Handle> Create(uint64_t extent) const override {
    const MemoryProperties properties = PropertiesFor(ordinal());
    MemoryHandle handle = nullptr;
    const Status status = HIP_CALL_ON(*this, hipMemCreate, &handle, extent, &properties, 0);
    if (status.code() == Code::kResourceExhausted && runtime().version() < Version(7, 1)) {
      return Fail(status.code(), status.message(),
                  ": before ROCm 7.1 the runtime can keep closed buffers' memory until the workers "
                  "and clients that used them have ended");
    }
    TRY(status);
    return reinterpret_cast<gpu::Handle>(handle);
  }

  Result<gpu::Handle> Import(int fd) const override {
    if (runtime().version() >= Version(7, 1)) return ImportAs(PointerTo(fd));
    const TwoWayHandle descriptor = TRY(TwoWayHandle::Of(fd));
    return ImportAs(descriptor.get());
  }

  Result<int> Export(gpu::Handle handle) const override {
    int fd = -1;
    TRY(HIP_CALL_ON(*this, hipMemExportToShareableHandle, &fd, Native(handle), kHandleIsDescriptor,
                    0));
    return fd;
  }

  Status Release(gpu::Handle handle) const override {
    return HIP_CALL_ON(*this, hipMemRelease, Native(handle));
  }

  Result<Address> Reserve(uint64_t extent) const override {
    void* start = nullptr;
    TRY(HIP_CALL_ON(*this, hipMemAddressReserve, &start, extent, granularity(), nullptr, 0));
    return reinterpret_cast<Address>(start);
  }

  Status Free(Address address, uint64_t extent) const override {
    return HIP_CALL_ON(*this, hipMemAddressFree, PointerTo(address), extent);
  }

  Status Map(Address address, uint64_t extent, gpu::Handle handle) const override {
    TRY(HIP_CALL_ON(*this, hipMemMap, PointerTo(address), extent, 0, Native(handle), 0));
    // It reports success even if it has mapped nothing, and ROCm 6 then crashes in hipMemUnmap.
    return CheckIsMapping(address);
  }

  Status Unmap(Address address, uint64_t extent) const override {
    return HIP_CALL_ON(*this, hipMemUnmap, PointerTo(address), extent);
  }

  Status Grant(Address address, uint64_t extent, bool writable) const override {
    const AccessGrant grant{{kLocationDevice, ordinal()},
                            writable ? kAccessReadWrite : kAccessRead};
    return HIP_CALL_ON(*this, hipMemSetAccess, PointerTo(address), extent, &grant, 1);
  }

  Result<bool> Reaches(const gpu::Context& owner) const override {
    return HasPeerAccess(runtime(), ordinal(), owner.ordinal());
  }

  Status Pin(void* host, uint64_t size, bool writable) const override {
    // The runtime ignores hipHostRegisterReadOnly, and asks the kernel for pages that it can write.
    if (!writable) return Fail(Code::kUnimplemented, "HIP cannot pin read-only memory");
    return HIP_CALL_ON(*this, hipHostRegister, host, size, kRegisterPortable | kRegisterMapped);
  }

  Status Unpin(void* host) const override { return HIP_CALL_ON(*this, hipHostUnregister, host); }

  Result<Address> AddressOfPinned(void* host) const override {
    void* start = nullptr;
    TRY(HIP_CALL_ON(*this, hipHostGetDevicePointer, &start, host, 0));
    return reinterpret_cast<Address>(start);
  }

  Status Synchronize() const override { return HIP_CALL_ON(*this, hipDeviceSynchronize); }

  Result<gpu::Extent> ExtentOf(Address address) const override {
    void* const pointer = PointerTo(address);
    int type = 0;
    TRY(HIP_CALL_ON(*this, hipPointerGetAttribute, &type, kPointerMemoryType, pointer));
    if (type != kDeviceMemory) return Fail(Code::kInvalidArgument, "it is host or managed memory");
    gpu::Extent extent{};
    void* base = nullptr;
    TRY(HIP_CALL_ON(*this, hipPointerGetAttribute, &extent.ordinal, kPointerOrdinal, pointer));
    TRY(HIP_CALL_ON(*this, hipMemGetAddressRange, &base, &extent.size, pointer));
    extent.base = reinterpret_cast<Address>(base);
    return extent;
  }

  Result<gpu::IpcHandle> Share(Address base) const override {
    // The runtime does not refuse this itself, and it has been known to crash the kernel.
    if (CheckIsMapping(base).ok()) return Fail(Code::kInvalidArgument, "it is from hipMemMap");
    IpcHandle handle{};
    TRY(HIP_CALL_ON(*this, hipIpcGetMemHandle, &handle, PointerTo(base)));
    return handle.bytes;
  }

  Result<Address> OpenShared(const gpu::IpcHandle& handle) const override {
    void* base = nullptr;
    TRY(HIP_CALL_ON(*this, hipIpcOpenMemHandle, &base, IpcHandle{handle}, kIpcEnablesPeers));
    return reinterpret_cast<Address>(base);
  }

  Status CloseShared(Address base) const override {
    return HIP_CALL_ON(*this, hipIpcCloseMemHandle, PointerTo(base));
  }

  Result<bool> IsCapturing(void* stream) const override {
    int capture = kNotCapturing;
    TRY(HIP_CALL_ON(*this, hipStreamIsCapturing, static_cast<StreamHandle>(stream), &capture));
    return capture != kNotCapturing;
  }

  Status WaitForWord(void* stream, Address word, uint64_t value) const override {
    return HIP_CALL_ON(*this, hipStreamWaitValue64, static_cast<StreamHandle>(stream),
                       PointerTo(word), value, kWaitForAtLeast, /*mask=*/UINT64_MAX);
  }

  Status WriteWord(void* stream, Address word, uint64_t value) const override {
    return HIP_CALL_ON(*this, hipStreamWriteValue64, static_cast<StreamHandle>(stream),
                       PointerTo(word), value, 0);
  }

  // After a fault ROCm 7 fails every call, and ROCm 6 has ended the process.
  Status CheckAlive() const override {
    int current = 0;
    return HIP_CALL(runtime(), hipGetDevice, &current);
  }

 private:
  // Whether hipMemMap has put memory there.
  Status CheckIsMapping(Address address) const {
    const Location location{kLocationDevice, ordinal()};
    Flags access = 0;
    return HIP_CALL_ON(*this, hipMemGetAccess, &access, &location, PointerTo(address));
  }

  Result<gpu::Handle> ImportAs(void* descriptor) const {
    MemoryHandle handle = nullptr;
    TRY(HIP_CALL_ON(*this, hipMemImportFromShareableHandle, &handle, descriptor,
                    kHandleIsDescriptor));
    return reinterpret_cast<gpu::Handle>(handle);
  }
};

}  // namespace

Result<std::vector<Gpu>> VisibleGpus(const Runtime& runtime) {
  int count = 0;
  TRY(HIP_CALL(runtime, hipGetDeviceCount, &count));
  std::vector<Gpu> gpus;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    Uuid uuid{};
    std::array<char, 32> pci_address{};
    TRY(HIP_CALL(runtime, hipDeviceGetUuid, &uuid, ordinal));
    TRY(HIP_CALL(runtime, hipDeviceGetPCIBusId, pci_address.data(), pci_address.size(), ordinal));
    gpus.push_back({ordinal, UuidText(uuid, pci_address.data()), pci_address.data()});
  }
  return gpus;
}

Result<int> Attribute(const Runtime& runtime, int ordinal, int attribute) {
  int value = 0;
  TRY(HIP_CALL(runtime, hipDeviceGetAttribute, &value, attribute, ordinal));
  return value;
}

Result<bool> HasPeerAccess(const Runtime& runtime, int user, int owner) {
  int reachable = 0;
  TRY(HIP_CALL(runtime, hipDeviceCanAccessPeer, &reachable, user, owner));
  return reachable != 0;
}

Result<uint64_t> Granularity(const Runtime& runtime, const Gpu& gpu) {
  if (TRY(Attribute(runtime, gpu.ordinal, kManagesVirtualMemory)) == 0) {
    return Fail(Code::kUnimplemented, gpu.uuid,
                " cannot share memory between processes: it, or the amdgpu kernel module, lacks "
                "HIP's virtual memory management");
  }
  const MemoryProperties properties = PropertiesFor(gpu.ordinal);
  size_t granularity = 0;
  TRY(HIP_CALL(runtime, hipMemGetAllocationGranularity, &granularity, &properties,
               kGranularityMinimum));
  return granularity;
}

Result<std::shared_ptr<const Context>> Context::Open(const Runtime& runtime,
                                                     std::string_view uuid) {
  for (const Gpu& gpu : TRY(VisibleGpus(runtime))) {
    if (gpu.uuid != uuid) continue;
    const uint64_t granularity = TRY(Granularity(runtime, gpu));
    return std::make_shared<const OpenGpu>(runtime, gpu, granularity);
  }
  return Fail(Code::kNotFound, "this process cannot see ", Printable(uuid),
              ": check HIP_VISIBLE_DEVICES, ROCR_VISIBLE_DEVICES, and which GPUs its container is "
              "given");
}

}  // namespace acceld::backend::hip
