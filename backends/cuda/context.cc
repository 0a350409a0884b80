#include "backends/cuda/context.h"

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

Result<uint64_t> Granularity(const Driver& driver, const Gpu& gpu) {
  for (const CUdevice_attribute needed :
       {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING,
        CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
        CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED}) {
    int supported = 0;
    TRY(CUDA_CALL(driver, cuDeviceGetAttribute, &supported, needed, gpu.handle));
    if (supported == 0) {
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

}  // namespace acceld::backend::cuda
