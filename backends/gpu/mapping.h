// A GPU's buffer mapped into a client's own process. Part of libacceld.
#pragma once

#include <memory>

#include "backends/gpu/context.h"
#include "backends/mapping.h"

namespace acceld::backend::gpu {

// As MapDeviceMemory. The mapping keeps the context alive.
Result<std::unique_ptr<DeviceMapping>> Map(std::shared_ptr<const Context> context, int fd,
                                           uint64_t size, bool writable);

}  // namespace acceld::backend::gpu
