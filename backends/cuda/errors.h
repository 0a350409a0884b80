// What the driver's errors mean to acceld.
#pragma once

#include <cuda.h>

#include "backends/gpu/errors.h"

namespace acceld::backend::cuda {

// `result` is not CUDA_SUCCESS. Errors that the process cannot recover from are kAborted.
gpu::Meaning MeaningOf(CUresult result);

}  // namespace acceld::backend::cuda
