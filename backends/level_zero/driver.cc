#include "backends/level_zero/driver.h"

#include <dlfcn.h>

#include <array>
#include <cstdio>

#include "backends/gpu/errors.h"

namespace acceld::backend::ze {
namespace {

struct Error {
  ze_result_t result;
  const char* name;
  gpu::Meaning meaning;
};

// The loader has no call that names an error.
#define MEANING(name, ...)                                                         \
  Error {                                                                          \
    ZE_RESULT_ERROR_##name, "ZE_RESULT_ERROR_" #name, gpu::Meaning { __VA_ARGS__ } \
  }
constexpr std::array kErrors = {
    MEANING(DEVICE_LOST, Code::kAborted, "the GPU faulted, hung or was reset"),
    MEANING(DEVICE_REQUIRES_RESET, Code::kAborted),
    MEANING(UNKNOWN, Code::kAborted),

    MEANING(OUT_OF_DEVICE_MEMORY, Code::kResourceExhausted, "the GPU's memory is full"),
    MEANING(OUT_OF_HOST_MEMORY, Code::kResourceExhausted,
            "the driver is short of host memory or of descriptors"),
    MEANING(UNSUPPORTED_SIZE, Code::kResourceExhausted, "it is more than the GPU can hold"),

    MEANING(UNINITIALIZED, Code::kFailedPrecondition),
    MEANING(UNSUPPORTED_VERSION, Code::kFailedPrecondition,
            "the Level Zero loader and the driver do not fit together"),
    MEANING(DEPENDENCY_UNAVAILABLE, Code::kFailedPrecondition,
            "check that the Intel Graphics Compiler is installed"),
    MEANING(INSUFFICIENT_PERMISSIONS, Code::kPermissionDenied,
            "this user cannot open /dev/dri/renderD*; add it to the group \"render\""),
    MEANING(DEVICE_IN_LOW_POWER_STATE, Code::kUnavailable),
    MEANING(NOT_AVAILABLE, Code::kUnavailable),
    MEANING(UNSUPPORTED_FEATURE, Code::kUnimplemented),
    MEANING(UNSUPPORTED_ENUMERATION, Code::kUnimplemented),

    // Only the driver can judge a client's module.
    MEANING(MODULE_BUILD_FAILURE, Code::kInvalidArgument),
    MEANING(MODULE_LINK_FAILURE, Code::kInvalidArgument),
    MEANING(INVALID_NATIVE_BINARY, Code::kInvalidArgument),
    MEANING(INVALID_MODULE_UNLINKED, Code::kInvalidArgument,
            "the module uses a function or variable that it does not define"),
    MEANING(INVALID_GROUP_SIZE_DIMENSION, Code::kInvalidArgument),
    MEANING(INVALID_KERNEL_NAME, Code::kNotFound),

    // Clients' other arguments are checked long before the driver sees them.
    MEANING(INVALID_ARGUMENT, Code::kInternal),
    MEANING(INVALID_ENUMERATION, Code::kInternal),
    MEANING(INVALID_NULL_HANDLE, Code::kInternal),
    MEANING(INVALID_NULL_POINTER, Code::kInternal),
    MEANING(INVALID_SIZE, Code::kInternal),
    MEANING(HANDLE_OBJECT_IN_USE, Code::kInternal),
};
#undef MEANING

template <typename Function>
Status Resolve(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function != nullptr) return {};
  return Fail(Code::kFailedPrecondition, "the Level Zero loader is too old: it lacks ", name,
              "; install release 1.8 or later");
}

}  // namespace

Result<Driver> Driver::Open() {
  // Never closed: the drivers' threads and exit handlers outlive any user of them.
  void* library = dlopen("libze_loader.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return Fail(Code::kNotFound, "no Level Zero loader: ", Printable(dlerror()));
  }
  Driver driver;
#define ACCELD_ZE_RESOLVE(name) TRY(Resolve(library, #name, driver.name));
  ACCELD_ZE_SYMBOLS(ACCELD_ZE_RESOLVE)
#undef ACCELD_ZE_RESOLVE

  const ze_result_t started = driver.zeInit(ZE_INIT_FLAG_GPU_ONLY);
  if (started == ZE_RESULT_ERROR_UNINITIALIZED) {
    return Fail(Code::kNotFound,
                "the Level Zero loader found no GPU: there is none, its driver "
                "(libze_intel_gpu.so.1) is not installed, or ZE_AFFINITY_MASK hides it");
  }
  TRY(Check(started, "zeInit"));
  return driver;
}

Status Failure(ze_result_t result, const char* call) {
  for (const Error& error : kErrors) {
    if (error.result == result) return error.meaning.Of(call, error.name);
  }
  std::array<char, 16> number{};
  std::snprintf(number.data(), number.size(), "%#x", static_cast<unsigned>(result));
  return Fail(Code::kInternal, call, " failed with Level Zero error ", number.data());
}

}  // namespace acceld::backend::ze
