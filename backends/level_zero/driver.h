// The Level Zero loader, opened at run time, and the manners of its calls.
#pragma once

#include <level_zero/ze_api.h>

#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include "proto/base/result.h"

// Every call that the backend needs. All are in specification 1.3.
#define ACCELD_ZE_SYMBOLS(X)                \
  X(zeInit)                                 \
  X(zeDriverGet)                            \
  X(zeDriverGetProperties)                  \
  X(zeDriverGetExtensionProperties)         \
  X(zeDeviceGet)                            \
  X(zeDeviceGetSubDevices)                  \
  X(zeDeviceGetProperties)                  \
  X(zeDeviceGetComputeProperties)           \
  X(zeDeviceGetMemoryProperties)            \
  X(zeDeviceGetExternalMemoryProperties)    \
  X(zeDeviceGetCommandQueueGroupProperties) \
  X(zeDevicePciGetPropertiesExt)            \
  X(zeDeviceCanAccessPeer)                  \
  X(zeDeviceGetStatus)                      \
  X(zeContextCreateEx)                      \
  X(zeContextMakeMemoryResident)            \
  X(zeContextDestroy)                       \
  X(zeMemAllocDevice)                       \
  X(zeMemAllocHost)                         \
  X(zeMemGetAllocProperties)                \
  X(zeMemGetAddressRange)                   \
  X(zeMemFree)                              \
  X(zeMemFreeExt)                           \
  X(zeCommandListCreateImmediate)           \
  X(zeCommandListAppendBarrier)             \
  X(zeCommandListAppendMemoryCopy)          \
  X(zeCommandListAppendMemoryCopyRegion)    \
  X(zeCommandListAppendMemoryFill)          \
  X(zeCommandListAppendLaunchKernel)        \
  X(zeCommandListDestroy)                   \
  X(zeEventPoolCreate)                      \
  X(zeEventPoolDestroy)                     \
  X(zeEventCreate)                          \
  X(zeEventQueryStatus)                     \
  X(zeEventHostSignal)                      \
  X(zeEventHostReset)                       \
  X(zeEventDestroy)                         \
  X(zeModuleCreate)                         \
  X(zeModuleDestroy)                        \
  X(zeModuleBuildLogGetString)              \
  X(zeModuleBuildLogDestroy)                \
  X(zeKernelCreate)                         \
  X(zeKernelGetProperties)                  \
  X(zeKernelSetGroupSize)                   \
  X(zeKernelSetArgumentValue)               \
  X(zeKernelDestroy)

// Makes a call, and yields its outcome as a Status that names it.
#define ZE_CALL(driver, name, ...) ::acceld::backend::ze::Check((driver).name(__VA_ARGS__), #name)

// Makes a call that ends in a count and an array, and yields all the items. Each starts as `blank`.
#define ZE_LIST(driver, name, blank, ...) \
  ::acceld::backend::ze::List((driver).name, #name, blank __VA_OPT__(, ) __VA_ARGS__)

namespace acceld::backend::ze {

struct Driver {
  // Opens the loader and starts its GPU drivers, which then stay in the process. Cheap after the
  // first time. Fails with kNotFound if there is no loader, no driver or no GPU.
  static Result<Driver> Open();

#define ACCELD_ZE_DECLARE(name) decltype(&::name) name = nullptr;
  ACCELD_ZE_SYMBOLS(ACCELD_ZE_DECLARE)
#undef ACCELD_ZE_DECLARE
};

// What an error means to acceld. Those that the process cannot recover from are kAborted.
Status Failure(ze_result_t result, const char* call);

inline Status Check(ze_result_t result, const char* call) {
  return result == ZE_RESULT_SUCCESS ? Status() : Failure(result, call);
}

template <typename Function, typename Item, typename... Handles>
Result<std::vector<Item>> List(Function function, const char* call, const Item& blank,
                               Handles... handles) {
  uint32_t count = 0;
  TRY(Check(function(handles..., &count, nullptr), call));
  std::vector<Item> items(count, blank);
  if (count > 0) TRY(Check(function(handles..., &count, items.data()), call));
  items.resize(count);
  return items;
}

// A handle, with the call that destroys it.
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, ze_result_t (*)(Handle)>;

}  // namespace acceld::backend::ze
