// An in-order stream on an immediate command list.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "backends/batch_stream.h"
#include "backends/level_zero/context.h"

namespace acceld::backend::ze {

// A group of a GPU's engines.
struct Engines {
  uint32_t group;
  uint32_t count;
};

// Those that can both copy and run kernels.
Result<Engines> FindComputeEngines(const Context& context);
// Those that only copy, and so never wait for a kernel, if there are any.
Result<std::optional<Engines>> FindCopyEngines(const Context& context);

// On the engine with that index. The context must outlive the stream.
Result<std::unique_ptr<NativeStream>> CreateNativeStream(const Context& context, Engines engines,
                                                         uint32_t index);

}  // namespace acceld::backend::ze
