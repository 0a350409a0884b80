// The HIP backend: AMD GPUs through ROCm 6.2 or later.
#pragma once

#include <memory>

#include "backends/backend.h"

namespace acceld::backend::hip {

// As backend::Load.
Result<std::unique_ptr<Backend>> Load();

}  // namespace acceld::backend::hip
