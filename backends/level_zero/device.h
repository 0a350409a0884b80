// One open Level Zero GPU.
#pragma once

#include <memory>

#include "backends/backend.h"
#include "backends/level_zero/context.h"

namespace acceld::backend::ze {

Result<std::unique_ptr<Device>> MakeDevice(std::unique_ptr<const Context> context);

}  // namespace acceld::backend::ze
