// PTX, a cubin or a fatbin, loaded on one GPU.
#pragma once

#include <memory>

#include "backends/backend.h"
#include "backends/cuda/context.h"

namespace acceld::backend::cuda {

// As Device::Load. The context must outlive the result.
Result<std::unique_ptr<Module>> LoadModule(const Context& context, const Image& image);

}  // namespace acceld::backend::cuda
