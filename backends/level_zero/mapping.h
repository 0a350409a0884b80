// Level Zero in a client's own process. Part of libacceld.
#pragma once

#include "backends/mapping.h"
#include "backends/native.h"

namespace acceld::backend::ze {

// As MapDeviceMemory. With no `context` the mapping has one of its own. Level Zero has no read-only
// imports.
Result<std::unique_ptr<DeviceMapping>> Map(std::string_view uuid, int fd, uint64_t size,
                                           void* context);

// As in native.h.
Result<std::unique_ptr<NativeDevice>> OpenNative(std::string_view uuid, void* context);
Result<std::vector<std::string>> VisibleUuids();

}  // namespace acceld::backend::ze
