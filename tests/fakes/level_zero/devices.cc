// Starting the driver, and its devices and contexts.
#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "tests/fakes/level_zero/state.h"

namespace acceld::fake::ze {
namespace {

// A call's count and array, as the specification fills them.
template <typename Item>
ze_result_t Give(const std::vector<Item>& all, uint32_t* count, Item* items) {
  const bool asks_count = *count == 0;
  *count = asks_count ? all.size() : std::min<size_t>(*count, all.size());
  if (!asks_count && items != nullptr) std::copy_n(all.begin(), *count, items);
  return ZE_RESULT_SUCCESS;
}

bool IsVisible(int number) {
  const char* mask = std::getenv("ZE_AFFINITY_MASK");
  return mask == nullptr || *mask == '\0' ||
         Cat(',', mask, ',').find(Cat(',', number, ',')) != std::string::npos;
}

bool IsSet(const char* variable, std::string_view value) {
  const char* found = std::getenv(variable);
  return found != nullptr && found == value;
}

// In the reverse of the bus's order.
void Discover(State& s) {
  std::map<int, std::vector<int>, std::greater<>> islands;
  for (int number = s.machine.devices; number-- > 0;) {
    if (IsVisible(number)) islands[s.machine.islands.at(number)].push_back(number);
  }
  std::shared_ptr<Driver> driver;
  for (const auto& [island, numbers] : islands) {
    if (!driver || !s.old) {
      driver = std::make_shared<Driver>();
      s.driver_list.push_back(s.drivers.Add(driver));
    }
    std::vector<ze_device_handle_t> handles;
    for (const int number : numbers) {
      handles.push_back(s.devices.Add(std::make_shared<Device>(Device{number, driver.get()})));
    }
    if (s.old && handles.size() > 1) {
      handles = {s.devices.Add(std::make_shared<Device>(Device{-1, driver.get(), handles}))};
    }
    driver->devices.insert(driver->devices.end(), handles.begin(), handles.end());
  }
  s.reuses_memory =
      !s.old && islands.size() == 1 && driver->devices.size() == 1 &&
      !(IsSet("NEOReadDebugKeys", "1") && IsSet("ExperimentalEnableDeviceAllocationCache", "0"));
}

int NumberOf(ze_device_handle_t device) {
  const int number = state().devices.Get(device)->number;
  Require(number >= 0, "a card of several tiles is not modelled as one device");
  return number;
}

ze_result_t Init(ze_init_flags_t flags) {
  if (flags != 0 && (flags & ZE_INIT_FLAG_GPU_ONLY) == 0) return ZE_RESULT_ERROR_UNINITIALIZED;
  std::call_once(state().started, Discover, state());
  return state().driver_list.empty() ? ZE_RESULT_ERROR_UNINITIALIZED : ZE_RESULT_SUCCESS;
}

ze_result_t GetDrivers(uint32_t* count, ze_driver_handle_t* drivers) {
  return Give(state().driver_list, count, drivers);
}

ze_result_t GetDriverProperties(ze_driver_handle_t driver, ze_driver_properties_t* properties) {
  RequirePlain(properties, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES);
  state().drivers.Get(driver);
  properties->driverVersion = 0x01030000 + (state().old ? state().machine.driver_version : 39395);
  return ZE_RESULT_SUCCESS;
}

ze_result_t GetExtensions(ze_driver_handle_t driver, uint32_t* count,
                          ze_driver_extension_properties_t* extensions) {
  state().drivers.Get(driver);
  std::vector<ze_driver_extension_properties_t> all = {{ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME},
                                                       {ZE_PCI_PROPERTIES_EXT_NAME},
                                                       {ZE_MEMORY_FREE_POLICIES_EXT_NAME},
                                                       {ZE_DEVICE_MEMORY_PROPERTIES_EXT_NAME}};
  if (!state().old) all.push_back({"ZE_extension_external_memmap_sysmem"});
  for (auto& extension : all) extension.version = ZE_MAKE_VERSION(1, 0);
  return Give(all, count, extensions);
}

ze_result_t GetDevices(ze_driver_handle_t driver, uint32_t* count, ze_device_handle_t* devices) {
  return Give(state().drivers.Get(driver)->devices, count, devices);
}

ze_result_t GetTiles(ze_device_handle_t device, uint32_t* count, ze_device_handle_t* tiles) {
  return Give(state().devices.Get(device)->tiles, count, tiles);
}

ze_result_t GetProperties(ze_device_handle_t device, ze_device_properties_t* properties) {
  RequirePlain(properties, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
  *properties = {.stype = properties->stype,
                 .type = ZE_DEVICE_TYPE_GPU,
                 .vendorId = 0x8086,
                 .maxMemAllocSize = kMaxAllocation,
                 .uuid = {{0x86, 0x80}}};
  properties->uuid.id[15] = NumberOf(device);
  std::string_view("Fake Intel GPU").copy(properties->name, ZE_MAX_DEVICE_NAME);
  return ZE_RESULT_SUCCESS;
}

ze_result_t GetComputeProperties(ze_device_handle_t device, ze_device_compute_properties_t* out) {
  RequirePlain(out, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES);
  NumberOf(device);
  *out = {out->stype,  nullptr,    kMaxThreads, kMaxThreads, kMaxThreads,
          kMaxThreads, UINT32_MAX, UINT32_MAX,  UINT32_MAX,  kLocalMemory};
  return ZE_RESULT_SUCCESS;
}

ze_result_t GetMemory(ze_device_handle_t device, uint32_t* count,
                      ze_device_memory_properties_t* memory) {
  NumberOf(device);
  if (std::exchange(*count, 1) == 0) return ZE_RESULT_SUCCESS;
  Require(memory->stype == ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES, "the stype is wrong");
  memory->totalSize = state().machine.device_bytes;
  if (auto* more = static_cast<ze_device_memory_ext_properties_t*>(memory->pNext)) {
    RequirePlain(more, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_EXT_PROPERTIES);
    more->readBandwidth = more->writeBandwidth = 456;
    more->bandwidthUnit = ZE_BANDWIDTH_UNIT_BYTES_PER_NANOSEC;
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t GetExternalMemory(ze_device_handle_t device,
                              ze_device_external_memory_properties_t* kinds) {
  RequirePlain(kinds, ZE_STRUCTURE_TYPE_DEVICE_EXTERNAL_MEMORY_PROPERTIES);
  NumberOf(device);
  kinds->memoryAllocationImportTypes = kinds->memoryAllocationExportTypes =
      state().machine.shares_memory ? ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF : 0;
  return ZE_RESULT_SUCCESS;
}

ze_result_t GetQueueGroups(ze_device_handle_t device, uint32_t* count,
                           ze_command_queue_group_properties_t* groups) {
  NumberOf(device);
  constexpr auto kType = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES;
  for (uint32_t i = 0; groups != nullptr && i < *count; ++i) RequirePlain(&groups[i], kType);
  constexpr uint32_t kCopy = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
  constexpr uint32_t kCompute = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
  return Give(
      {{kType, nullptr, kCopy, 1, 1}, {kType, nullptr, kCopy | kCompute, 16, kComputeEngines}},
      count, groups);
}

ze_result_t GetPci(ze_device_handle_t device, ze_pci_ext_properties_t* pci) {
  RequirePlain(pci, ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES);
  const int number = NumberOf(device);
  const int card = state().old ? state().machine.islands.at(number) : number;
  pci->address = {0, 0xca + static_cast<uint32_t>(card), 0, 0};
  return ZE_RESULT_SUCCESS;
}

ze_result_t CanAccessPeer(ze_device_handle_t user, ze_device_handle_t owner, ze_bool_t* can) {
  Require(state().devices.Get(user)->driver == state().devices.Get(owner)->driver,
          "the devices are of different drivers");
  const auto& islands = state().machine.islands;
  *can = islands.at(NumberOf(user)) == islands.at(NumberOf(owner)) ? 1 : 0;
  return ZE_RESULT_SUCCESS;
}

ze_result_t GetStatus(ze_device_handle_t device) {
  NumberOf(device);
  return static_cast<ze_result_t>(state().sticky_error.load());
}

ze_result_t CreateContext(ze_driver_handle_t driver, const ze_context_desc_t* description,
                          uint32_t count, ze_device_handle_t* devices, ze_context_handle_t* out) {
  RequirePlain(description, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
  auto context = std::make_shared<Context>();
  for (const auto& device : state().devices.All()) {
    if (count == 0 && device->number >= 0 && device->driver == state().drivers.Get(driver).get())
      context->devices.push_back(device->number);
  }
  for (uint32_t i = 0; i < count; ++i) {
    Require(state().devices.Get(devices[i])->driver == state().drivers.Get(driver).get(),
            "the device is of another driver");
    context->devices.push_back(NumberOf(devices[i]));
  }
  *out = state().contexts.Add(std::move(context));
  return ZE_RESULT_SUCCESS;
}

ze_result_t CreateContextOfAll(ze_driver_handle_t driver, const ze_context_desc_t* description,
                               ze_context_handle_t* out) {
  return CreateContext(driver, description, 0, nullptr, out);
}

ze_result_t DestroyContext(ze_context_handle_t context) {
  Require(state().contexts.Get(context)->children == 0, "the context still holds objects",
          ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
  state().contexts.Remove(context);
  return ZE_RESULT_SUCCESS;
}

}  // namespace

int Context::Member(ze_device_handle_t device) const {
  const int number = NumberOf(device);
  Require(std::count(devices.begin(), devices.end(), number) > 0,
          "the device is not in the context");
  return number;
}

}  // namespace acceld::fake::ze

FAKE_ZE_TABLE(Global, ze_global_dditable_t) {
  table->pfnInit = FAKE_ZE_CALL(zeInit, Init);
  return ZE_RESULT_SUCCESS;
}

FAKE_ZE_TABLE(Driver, ze_driver_dditable_t) {
  table->pfnGet = FAKE_ZE_CALL(zeDriverGet, GetDrivers);
  table->pfnGetProperties = FAKE_ZE_CALL(zeDriverGetProperties, GetDriverProperties);
  table->pfnGetExtensionProperties = FAKE_ZE_CALL(zeDriverGetExtensionProperties, GetExtensions);
  return ZE_RESULT_SUCCESS;
}

FAKE_ZE_TABLE(Device, ze_device_dditable_t) {
  table->pfnGet = FAKE_ZE_CALL(zeDeviceGet, GetDevices);
  table->pfnGetSubDevices = FAKE_ZE_CALL(zeDeviceGetSubDevices, GetTiles);
  table->pfnGetProperties = FAKE_ZE_CALL(zeDeviceGetProperties, GetProperties);
  table->pfnGetComputeProperties = FAKE_ZE_CALL(zeDeviceGetComputeProperties, GetComputeProperties);
  table->pfnGetMemoryProperties = FAKE_ZE_CALL(zeDeviceGetMemoryProperties, GetMemory);
  table->pfnGetExternalMemoryProperties =
      FAKE_ZE_CALL(zeDeviceGetExternalMemoryProperties, GetExternalMemory);
  table->pfnGetCommandQueueGroupProperties =
      FAKE_ZE_CALL(zeDeviceGetCommandQueueGroupProperties, GetQueueGroups);
  table->pfnPciGetPropertiesExt = FAKE_ZE_CALL(zeDevicePciGetPropertiesExt, GetPci);
  table->pfnCanAccessPeer = FAKE_ZE_CALL(zeDeviceCanAccessPeer, CanAccessPeer);
  table->pfnGetStatus = FAKE_ZE_CALL(zeDeviceGetStatus, GetStatus);
  return ZE_RESULT_SUCCESS;
}

FAKE_ZE_TABLE(Context, ze_context_dditable_t) {
  table->pfnCreate = FAKE_ZE_CALL(zeContextCreate, CreateContextOfAll);
  table->pfnCreateEx = FAKE_ZE_CALL(zeContextCreateEx, CreateContext);
  table->pfnDestroy = FAKE_ZE_CALL(zeContextDestroy, DestroyContext);
  table->pfnMakeMemoryResident = FAKE_ZE_CALL(zeContextMakeMemoryResident, MakeResident);
  return ZE_RESULT_SUCCESS;
}
