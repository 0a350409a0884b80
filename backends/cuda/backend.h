// The CUDA backend: NVIDIA GPUs through the driver API.
#pragma once

#include <memory>

#include "backends/backend.h"

namespace acceld::backend::cuda {

// As backend::Load.
Result<std::unique_ptr<Backend>> Load();

}  // namespace acceld::backend::cuda
