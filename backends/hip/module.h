// Code objects loaded on an AMD GPU, and their kernels.
#pragma once

#include <memory>
#include <span>

#include "backends/backend.h"
#include "backends/hip/context.h"

namespace acceld::backend::hip {

// As Device::Load. The context must outlive the module.
Result<std::unique_ptr<Module>> LoadModule(const Context& context,
                                           std::span<const std::byte> image);

// `kernel` is of such a module.
FunctionHandle FunctionOf(const Kernel& kernel);

}  // namespace acceld::backend::hip
