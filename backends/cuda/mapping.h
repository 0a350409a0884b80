// A CUDA buffer mapped into a client's own process. Part of libacceld.
#pragma once

#include "backends/mapping.h"
#include "backends/native.h"

namespace acceld::backend::cuda {

// As MapDeviceMemory. The mapping keeps the GPU's primary context alive.
Result<std::unique_ptr<DeviceMapping>> Map(std::string_view uuid, int fd, uint64_t size,
                                           bool writable);

// As in native.h.
Result<std::unique_ptr<NativeDevice>> OpenNative(std::string_view uuid);
Result<std::vector<std::string>> VisibleUuids();

}  // namespace acceld::backend::cuda
