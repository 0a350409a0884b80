// An AMD GPU behind the device interface.
#pragma once

#include <memory>

#include "backends/backend.h"
#include "backends/hip/context.h"

namespace acceld::backend::hip {

std::unique_ptr<Device> MakeDevice(const std::shared_ptr<const Context>& context);

}  // namespace acceld::backend::hip
