// The host backend: the CPU with shared memory.
#pragma once

#include <cstdint>
#include <memory>

#include "backends/backend.h"

namespace acceld::backend::host {

// `bytes` is the capacity of each device. With 0 the devices share half of the smaller of RAM and
// the cgroup's limit.
Result<std::unique_ptr<Backend>> Load(uint32_t devices, uint64_t bytes);

}  // namespace acceld::backend::host
