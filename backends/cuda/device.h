// An NVIDIA GPU behind the device interface.
#pragma once

#include <memory>

#include "backends/backend.h"
#include "backends/cuda/context.h"
#include "backends/cuda/pins.h"

namespace acceld::backend::cuda {

// `pins` is shared by the process's devices, and outlives them.
Result<std::unique_ptr<Device>> MakeDevice(const std::shared_ptr<const Context>& context,
                                           Pins& pins);

}  // namespace acceld::backend::cuda
