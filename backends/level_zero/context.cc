#include "backends/level_zero/context.h"

#include <algorithm>
#include <array>
#include <cstdio>

namespace acceld::backend::ze {
namespace {

std::string UuidText(const ze_device_uuid_t& uuid) {
  const uint8_t* id = uuid.id;
  std::array<char, 37> text{};
  std::snprintf(text.data(), text.size(),
                "%02x%02x%02x%02x-%02x%02x-%02x%02x-%02x%02x-%02x%02x%02x%02x%02x%02x", id[0],
                id[1], id[2], id[3], id[4], id[5], id[6], id[7], id[8], id[9], id[10], id[11],
                id[12], id[13], id[14], id[15]);
  return text.data();
}

Result<std::vector<ze_device_handle_t>> TilesOf(const Driver& driver, ze_driver_handle_t owner) {
  std::vector<ze_device_handle_t> all;
  const auto cards = TRY(ZE_LIST(driver, zeDeviceGet, ze_device_handle_t{}, owner));
  for (ze_device_handle_t card : cards) {
    auto tiles = TRY(ZE_LIST(driver, zeDeviceGetSubDevices, ze_device_handle_t{}, card));
    if (tiles.empty()) tiles.push_back(card);
    all.insert(all.end(), tiles.begin(), tiles.end());
  }
  return all;
}

Result<std::vector<std::string>> ExtensionsOf(const Driver& driver, ze_driver_handle_t owner) {
  const auto extensions = TRY(
      ZE_LIST(driver, zeDriverGetExtensionProperties, ze_driver_extension_properties_t{}, owner));
  std::vector<std::string> names;
  names.reserve(extensions.size());
  for (const auto& extension : extensions) names.emplace_back(extension.name);
  return names;
}

// Before its release 23.30, Intel's driver does not report a lost GPU, so a wait would never end.
Status CheckDriverIsRecent(const Driver& driver, const Gpu& gpu) {
  constexpr uint32_t kIntel = 0x8086;
  // The version is this plus the third number of the release, which a local build may leave 0.
  constexpr uint32_t kVersionBase = 0x01030000;
  constexpr uint32_t kOldestBuild = 26918;
  ze_driver_properties_t properties{ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
  TRY(ZE_CALL(driver, zeDriverGetProperties, gpu.owner, &properties));
  const uint32_t version = properties.driverVersion;
  if (gpu.vendor != kIntel || version == kVersionBase || version >= kVersionBase + kOldestBuild) {
    return {};
  }
  return Fail(Code::kFailedPrecondition, "Intel's GPU driver is too old (build ", version & 0xffff,
              "): install compute-runtime 23.30.", kOldestBuild, " or later");
}

Status CheckSharesMemory(const Driver& driver, const Gpu& gpu) {
  ze_device_external_memory_properties_t kinds{ZE_STRUCTURE_TYPE_DEVICE_EXTERNAL_MEMORY_PROPERTIES};
  TRY(ZE_CALL(driver, zeDeviceGetExternalMemoryProperties, gpu.handle, &kinds));
  if ((kinds.memoryAllocationImportTypes & kinds.memoryAllocationExportTypes &
       ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF) != 0) {
    return {};
  }
  return Fail(Code::kUnimplemented, gpu.uuid,
              " cannot share memory between processes: its driver lacks dma-buf export or import");
}

Result<Owned<ze_context_handle_t>> CreateFor(const Driver& driver, const Gpu& gpu) {
  const ze_context_desc_t description{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
  ze_device_handle_t device = gpu.handle;
  ze_context_handle_t handle = nullptr;
  TRY(ZE_CALL(driver, zeContextCreateEx, gpu.owner, &description, 1, &device, &handle));
  return Owned<ze_context_handle_t>(handle, driver.zeContextDestroy);
}

ze_result_t LeaveAlone(ze_context_handle_t /*borrowed*/) { return ZE_RESULT_SUCCESS; }

}  // namespace

bool Gpu::Has(std::string_view extension) const {
  return std::find(extensions.begin(), extensions.end(), extension) != extensions.end();
}

Result<std::vector<Gpu>> VisibleGpus(const Driver& driver) {
  std::vector<Gpu> gpus;
  const auto owners = TRY(ZE_LIST(driver, zeDriverGet, ze_driver_handle_t{}));
  for (ze_driver_handle_t owner : owners) {
    const auto extensions = TRY(ExtensionsOf(driver, owner));
    const auto tiles = TRY(TilesOf(driver, owner));
    for (ze_device_handle_t tile : tiles) {
      ze_device_properties_t properties{ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
      TRY(ZE_CALL(driver, zeDeviceGetProperties, tile, &properties));
      if (properties.type != ZE_DEVICE_TYPE_GPU) continue;
      gpus.push_back({owner, tile, static_cast<int>(gpus.size()), UuidText(properties.uuid),
                      properties.name, properties.vendorId, properties.maxMemAllocSize,
                      extensions});
    }
  }
  return gpus;
}

Result<bool> CanAddress(const Driver& driver, const Gpu& user, const Gpu& owner) {
  if (user.owner != owner.owner) return false;
  ze_bool_t can = 0;
  TRY(ZE_CALL(driver, zeDeviceCanAccessPeer, user.handle, owner.handle, &can));
  return can != 0;
}

Result<std::unique_ptr<const Context>> Context::Open(const Driver& driver, std::string_view uuid,
                                                     void* theirs) {
  std::vector<Gpu> gpus = TRY(VisibleGpus(driver));
  const auto gpu =
      std::find_if(gpus.begin(), gpus.end(), [&](const Gpu& seen) { return seen.uuid == uuid; });
  if (gpu == gpus.end()) {
    return Fail(Code::kNotFound, "this process cannot see the Intel GPU ", Printable(uuid),
                ": check ZE_AFFINITY_MASK, and which of /dev/dri its container is given");
  }
  TRY(CheckDriverIsRecent(driver, *gpu));
  TRY(CheckSharesMemory(driver, *gpu));
  Owned<ze_context_handle_t> handle(static_cast<ze_context_handle_t>(theirs), LeaveAlone);
  if (!handle) handle = TRY(CreateFor(driver, *gpu));
  return std::unique_ptr<const Context>(new Context(driver, std::move(*gpu), std::move(handle)));
}

}  // namespace acceld::backend::ze
