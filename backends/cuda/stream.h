// A CUDA stream, with an event for each mark.
#pragma once

#include <memory>

#include "backends/batch_stream.h"
#include "backends/cuda/context.h"

namespace acceld::backend::cuda {

// A stream that waits for no other, so that the transfers of several overlap. The context must
// outlive it.
Result<std::unique_ptr<NativeStream>> CreateNativeStream(const Context& context,
                                                         uint64_t max_pitch);

}  // namespace acceld::backend::cuda
