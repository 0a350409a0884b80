// An in-order stream on an immediate command list.
#pragma once

#include <cstdint>
#include <memory>

#include "backends/batch_stream.h"
#include "backends/level_zero/context.h"

namespace acceld::backend::ze {

// A GPU's engines that can both copy and run kernels.
struct Engines {
  uint32_t group;
  uint32_t count;
};

Result<Engines> FindComputeEngines(const Context& context);

// On the engine with that index. The context must outlive the stream.
Result<std::unique_ptr<NativeStream>> CreateNativeStream(const Context& context, Engines engines,
                                                         uint32_t index);

}  // namespace acceld::backend::ze
