#include "backends/hip/backend.h"

#include "backends/gpu/survey.h"
#include "backends/hip/device.h"

namespace acceld::backend::hip {
namespace {

class HipBackend final : public Backend {
 public:
  explicit HipBackend(const Runtime& runtime) : runtime_(runtime) {}

  Result<std::vector<DeviceInfo>> Enumerate() override {
    std::vector<DeviceInfo> devices;
    for (const Gpu& gpu : TRY(VisibleGpus(runtime_))) devices.push_back(TRY(Describe(gpu)));
    return gpu::Survey(std::move(devices),
                       [&](int user, int owner) { return HasPeerAccess(runtime_, user, owner); });
  }

  Result<std::unique_ptr<Device>> Open(std::string_view uuid) override {
    const auto context = TRY(Context::Open(runtime_, uuid));
    // Otherwise ROCm 6 spins in every wait, whatever an event's own flags say.
    TRY(HIP_CALL_ON(*context, hipSetDeviceFlags, kScheduleBlocking));
    return MakeDevice(context);
  }

 private:
  Result<DeviceInfo> Describe(const Gpu& gpu) const {
    std::array<char, 256> name{};
    TRY(HIP_CALL(runtime_, hipDeviceGetName, name.data(), name.size() - 1, gpu.ordinal));
    DeviceInfo info{gpu.uuid, name.data(), gpu.pci_address};
    TRY(HIP_CALL(runtime_, hipDeviceTotalMem, &info.total_bytes, gpu.ordinal));
    info.granularity = TRY(gpu::ListedGranularity(Granularity(runtime_, gpu)));
    info.bandwidth = gpu::Bandwidth(TRY(Attribute(runtime_, gpu.ordinal, kMemoryKilohertz)),
                                    TRY(Attribute(runtime_, gpu.ordinal, kMemoryBusBits)));
    return info;
  }

  Runtime runtime_;
};

}  // namespace

Result<std::unique_ptr<Backend>> Load() {
  return std::make_unique<HipBackend>(TRY(Runtime::Open()));
}

}  // namespace acceld::backend::hip
