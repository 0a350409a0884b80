#include "backends/level_zero/backend.h"

#include <sys/prctl.h>

#include <array>
#include <cstdio>

#include "backends/gpu/survey.h"
#include "backends/level_zero/device.h"
#include "backends/level_zero/memory.h"

namespace acceld::backend::ze {
namespace {

// With each context, even one that it makes for itself at its start, Intel's driver lets every
// process of this user trace this one and take its descriptors. That serves IPC handles, which
// acceld does not use, so the leave is taken back when this is destroyed.
struct TracingBan {
  ~TracingBan() { prctl(PR_SET_PTRACER, 0UL, 0UL, 0UL, 0UL); }
};

// Empty if the GPU is on no bus that the driver knows.
std::string PciAddress(const Driver& driver, const Gpu& gpu) {
  ze_pci_ext_properties_t pci{ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES};
  if (!gpu.Has(ZE_PCI_PROPERTIES_EXT_NAME) ||
      driver.zeDevicePciGetPropertiesExt(gpu.handle, &pci) != ZE_RESULT_SUCCESS) {
    return {};
  }
  const auto [domain, bus, device, function] = pci.address;
  std::array<char, 40> text{};
  std::snprintf(text.data(), text.size(), "%04x:%02x:%02x.%x", domain, bus, device, function);
  return text.data();
}

// Of the first of the GPU's memories, which is the one that allocations use.
Status DescribeMemory(const Driver& driver, const Gpu& gpu, DeviceInfo& info) {
  ze_device_memory_ext_properties_t speed{ZE_STRUCTURE_TYPE_DEVICE_MEMORY_EXT_PROPERTIES};
  ze_device_memory_properties_t memory{
      ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES,
      gpu.Has(ZE_DEVICE_MEMORY_PROPERTIES_EXT_NAME) ? &speed : nullptr};
  uint32_t count = 1;
  TRY(ZE_CALL(driver, zeDeviceGetMemoryProperties, gpu.handle, &count, &memory));
  info.total_bytes = memory.totalSize;
  // maxBusWidth is no substitute: Intel's driver puts the width of an address there.
  if (speed.bandwidthUnit == ZE_BANDWIDTH_UNIT_BYTES_PER_NANOSEC) {
    info.bandwidth = speed.readBandwidth * uint64_t{1'000'000'000};
  }
  return {};
}

class ZeBackend final : public Backend {
 public:
  explicit ZeBackend(const Driver& driver) : driver_(driver) {}

  Result<std::vector<DeviceInfo>> Enumerate() override {
    const std::vector<Gpu> gpus = TRY(VisibleGpus(driver_));
    std::vector<DeviceInfo> devices;
    for (const Gpu& gpu : gpus) {
      DeviceInfo info{gpu.uuid, gpu.name, PciAddress(driver_, gpu), 0, kGranularity};
      TRY(DescribeMemory(driver_, gpu, info));
      devices.push_back(std::move(info));
    }
    return gpu::Survey(std::move(devices), [&](int user, int owner) {
      return CanAddress(driver_, gpus[user], gpus[owner]);
    });
  }

  Result<std::unique_ptr<Device>> Open(std::string_view uuid) override {
    const TracingBan ban;
    return MakeDevice(TRY(Context::Open(driver_, uuid)));
  }

 private:
  Driver driver_;
};

}  // namespace

Result<std::unique_ptr<Backend>> Load() {
  const TracingBan ban;
  return std::make_unique<ZeBackend>(TRY(Driver::Open()));
}

}  // namespace acceld::backend::ze
