// A HIP stream, with an event for each mark.
#pragma once

#include <memory>

#include "backends/batch_stream.h"
#include "backends/hip/context.h"

namespace acceld::backend::hip {

// A stream that waits for no other. The context must outlive it.
Result<std::unique_ptr<NativeStream>> CreateNativeStream(const Context& context);

}  // namespace acceld::backend::hip
