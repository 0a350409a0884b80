#include "backends/cuda/driver.h"

#include <dlfcn.h>

#include "backends/cuda/errors.h"

namespace acceld::backend::cuda {

Result<Driver> Driver::Open() {
  // Never closed: the driver's threads and exit handlers outlive any user of it.
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return Fail(Code::kNotFound, "no NVIDIA driver: ", Printable(dlerror()));

  Driver driver;
  driver.get_proc_address_ =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(library, "cuGetProcAddress_v2"));
  if (driver.get_proc_address_ == nullptr) {
    return Fail(Code::kFailedPrecondition,
                "the NVIDIA driver is too old: install release 525 (CUDA 12.0) or later");
  }
  TRY(driver.Resolve());
  TRY(CUDA_CALL(driver, cuInit, 0));
  return driver;
}

Status Driver::Resolve() {
  const Driver& driver = *this;
  ACCELD_CUDA_SYMBOLS(ACCELD_CUDA_RESOLVE)
  copy_batch = reinterpret_cast<decltype(copy_batch)>(Find("cuMemcpyBatchAsync", 13000));
  copy_batch_12_8 = reinterpret_cast<decltype(copy_batch_12_8)>(Find("cuMemcpyBatchAsync", 12080));
  load_function = reinterpret_cast<decltype(load_function)>(Find("cuFuncLoad", 12040));
  parameter_info = reinterpret_cast<decltype(parameter_info)>(Find("cuFuncGetParamInfo", 12040));
  return {};
}

Result<void*> Driver::Require(const char* name, int version) const {
  void* address = nullptr;
  TRY(Check(get_proc_address_(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr),
            "cuGetProcAddress"));
  if (address == nullptr) return Fail(Code::kFailedPrecondition, "the NVIDIA driver lacks ", name);
  return address;
}

void* Driver::Find(const char* name, int version) const {
  const Result<void*> address = Require(name, version);
  return address.ok() ? *address : nullptr;
}

Status Driver::Failure(CUresult result, const char* call) const {
  const char* name = nullptr;
  const char* text = nullptr;
  // The Toolkit's stub library fails before these two have been found.
  const bool described = cuGetErrorString != nullptr &&
                         cuGetErrorName(result, &name) == CUDA_SUCCESS &&
                         cuGetErrorString(result, &text) == CUDA_SUCCESS;
  return MeaningOf(result).Of(
      call, described ? Cat(name, " (", text, ")") : Cat("CUDA error ", static_cast<int>(result)));
}

}  // namespace acceld::backend::cuda
