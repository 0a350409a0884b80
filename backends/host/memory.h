// A host buffer's memory: a memfd with all its pages committed, and mappings of it.
#pragma once

#include <cstdint>
#include <memory>

#include "backends/backend.h"
#include "backends/host/machine.h"

namespace acceld::backend::host {

// Device::Allocate. A large buffer gets huge pages where the kernel has them to give.
Result<posix::Fd> AllocateMemory(uint64_t size, const Machine& machine);

// Device::Import. Work on the result takes no page faults.
Result<std::unique_ptr<Memory>> ImportMemory(int fd, uint64_t size, bool writable);

}  // namespace acceld::backend::host
