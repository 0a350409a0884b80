#include "backends/hip/runtime.h"

#include <dlfcn.h>

#include <string>

#include "backends/hip/errors.h"

namespace acceld::backend::hip {
namespace {

// Earlier releases declare the calls that export and import memory, and refuse them.
constexpr int kOldestVersion = Version(6, 2);

// Never closed: the runtime's threads and exit handlers outlive any user of it.
Result<void*> OpenLibrary() {
  constexpr std::array kNames = {"libamdhip64.so.7", "libamdhip64.so.6"};
  for (const char* name : kNames) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_NOLOAD)) return library;
  }
  std::string reasons;
  for (const char* name : kNames) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
    reasons += Cat(reasons.empty() ? "" : "; ", Printable(dlerror()));
  }
  // Only to be told its version.
  if (void* library = dlopen("libamdhip64.so.5", RTLD_NOW | RTLD_LOCAL)) return library;
  return Fail(Code::kNotFound, "no HIP runtime: ", reasons);
}

template <typename Function>
Status Resolve(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function != nullptr) return {};
  return Fail(Code::kFailedPrecondition, "the HIP runtime lacks ", name);
}

}  // namespace

#define ACCELD_HIP_RESOLVE(result, name, parameters) TRY(Resolve(library, #name, runtime.name));

Result<Runtime> Runtime::Open() {
  void* library = TRY(OpenLibrary());
  Runtime runtime;
  TRY(runtime.CheckVersion(library));
  ACCELD_HIP_SYMBOLS(ACCELD_HIP_RESOLVE)
  // First, because on a machine with no GPU hipInit reports an invalid one.
  int count = 0;
  TRY(HIP_CALL(runtime, hipGetDeviceCount, &count));
  TRY(HIP_CALL(runtime, hipInit, 0));
  return runtime;
}

Status Runtime::CheckVersion(void* library) {
  TRY(Resolve(library, "hipRuntimeGetVersion", hipRuntimeGetVersion));
  TRY(Resolve(library, "hipGetDeviceCount", hipGetDeviceCount));
  if (const Error error = hipRuntimeGetVersion(&version_); error != kSuccess) {
    return MeaningOf(error).Of("hipRuntimeGetVersion", Cat("HIP error ", error));
  }
  if (version_ >= kOldestVersion) return {};
  // An old runtime is no fault of a node that has no GPU for it.
  int count = 0;
  const bool idle = hipGetDeviceCount(&count) == kNoDevice;
  return Fail(idle ? Code::kNotFound : Code::kFailedPrecondition, "the HIP runtime is version ",
              version_ / Version(1, 0), '.', version_ % Version(1, 0) / Version(0, 1),
              idle ? " and finds no AMD GPU" : "", ": acceld needs ROCm 6.2 or later");
}

Status Runtime::Failure(Error error, const char* call) const {
  gpu::Meaning meaning = MeaningOf(error);
  // After a fault of the GPU, ROCm 7 fails every call with an error that may have an everyday
  // meaning too, such as an invalid value. A call that cannot otherwise fail tells the two apart.
  int ordinal = 0;
  if (error != kNoDevice && hipGetDevice(&ordinal) == error) meaning = {Code::kAborted};
  // In a client, the application would take the thread's last error for one of its own.
  hipGetLastError();
  return meaning.Of(call, Cat(hipGetErrorName(error), " (", hipGetErrorString(error), ")"));
}

}  // namespace acceld::backend::hip
