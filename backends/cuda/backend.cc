#include "backends/cuda/backend.h"

#include <array>
#include <cctype>

#include "backends/cuda/device.h"
#include "backends/gpu/survey.h"

namespace acceld::backend::cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const Driver& driver) : driver_(driver) {}

  Result<std::vector<DeviceInfo>> Enumerate() override {
    const std::vector<Gpu> gpus = TRY(VisibleGpus(driver_));
    std::vector<DeviceInfo> devices;
    devices.reserve(gpus.size());
    for (const Gpu& gpu : gpus) devices.push_back(TRY(Describe(gpu)));
    return gpu::Survey(std::move(devices), [&](int user, int owner) {
      return HasPeerAccess(driver_, gpus[user], gpus[owner]);
    });
  }

  Result<std::unique_ptr<Device>> Open(std::string_view uuid) override {
    return MakeDevice(TRY(Context::Retain(driver_, uuid)), pins_);
  }

 private:
  Result<DeviceInfo> Describe(const Gpu& gpu) const {
    std::array<char, 256> name{};
    std::array<char, 32> pci_address{};
    size_t total_bytes = 0;
    TRY(CUDA_CALL(driver_, cuDeviceGetName, name.data(), name.size() - 1, gpu.handle));
    TRY(CUDA_CALL(driver_, cuDeviceGetPCIBusId, pci_address.data(), pci_address.size() - 1,
                  gpu.handle));
    TRY(CUDA_CALL(driver_, cuDeviceTotalMem, &total_bytes, gpu.handle));
    for (char& letter : pci_address) letter = static_cast<char>(std::tolower(letter));

    DeviceInfo info{gpu.uuid, name.data(), pci_address.data(), total_bytes};
    info.granularity = TRY(gpu::ListedGranularity(Granularity(driver_, gpu)));
    // A GPU is of use even if it cannot tell these.
    const Result<int> clock = Attribute(driver_, gpu, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    const Result<int> bus = Attribute(driver_, gpu, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
    if (clock.ok() && bus.ok()) info.bandwidth = gpu::Bandwidth(*clock, *bus);
    return info;
  }

  Driver driver_;
  Pins pins_;
};

}  // namespace

Result<std::unique_ptr<Backend>> Load() {
  return std::make_unique<CudaBackend>(TRY(Driver::Open()));
}

}  // namespace acceld::backend::cuda
