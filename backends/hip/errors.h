// What the runtime's errors mean to acceld.
#pragma once

#include "backends/gpu/errors.h"
#include "backends/hip/api.h"

namespace acceld::backend::hip {

// `error` is not kSuccess. Errors that the process cannot recover from are kAborted.
gpu::Meaning MeaningOf(Error error);

}  // namespace acceld::backend::hip
