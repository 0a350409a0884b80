// AMD's HIP runtime library, opened at run time.
#pragma once

#include "backends/hip/api.h"
#include "proto/base/result.h"

// Makes a call of the runtime, and yields its outcome as a Status that names it.
#define HIP_CALL(runtime, name, ...) (runtime).Check((runtime).name(__VA_ARGS__), #name)

namespace acceld::backend::hip {

class Runtime {
 public:
  // Opens and initializes the runtime, which then stays in the process. If the process has one
  // already, as PyTorch's has, that is the one. Fails with kNotFound if there is no runtime or no
  // device.
  static Result<Runtime> Open();

  Status Check(Error error, const char* call) const {
    return error == kSuccess ? Status() : Failure(error, call);
  }

  int version() const { return version_; }

#define ACCELD_HIP_DECLARE(result, name, parameters) result(*name) parameters = nullptr;
  ACCELD_HIP_SYMBOLS(ACCELD_HIP_DECLARE)
#undef ACCELD_HIP_DECLARE

 private:
  Status CheckVersion(void* library);
  Status Failure(Error error, const char* call) const;

  int version_ = 0;
};

}  // namespace acceld::backend::hip
