// SPIR-V modules and their kernels.
#pragma once

#include <memory>

#include "backends/backend.h"
#include "backends/level_zero/context.h"

namespace acceld::backend::ze {

// As Device::Load. The context must outlive the module.
Result<std::unique_ptr<Module>> LoadModule(const Context& context, const Image& image);

// The launch's kernel is of such a module, in the list's context.
Status AppendLaunch(ze_command_list_handle_t list, const Launch& launch);

}  // namespace acceld::backend::ze
