// A Level Zero buffer mapped into a client's own process. Part of libacceld.
#pragma once

#include "backends/mapping.h"
#include "backends/native.h"

namespace acceld::backend::ze {

// As MapDeviceMemory, in a context of the mapping's own. Level Zero has no read-only imports.
Result<std::unique_ptr<DeviceMapping>> Map(std::string_view uuid, int fd, uint64_t size);

// As in native.h.
Result<std::vector<std::string>> VisibleUuids();

}  // namespace acceld::backend::ze
