// What the driver's errors mean to acceld.
#pragma once

#include <cuda.h>

#include <string_view>

#include "proto/base/result.h"

namespace acceld::backend::cuda {

struct Meaning {
  Code code;
  std::string_view advice{};  // What the driver's own text leaves out, if anything.
};

// `result` is not CUDA_SUCCESS. Errors that the process cannot recover from are kAborted.
Meaning MeaningOf(CUresult result);

}  // namespace acceld::backend::cuda
