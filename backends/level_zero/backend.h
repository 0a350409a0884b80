// Intel's GPUs, through the Level Zero loader.
#pragma once

#include <cstdlib>
#include <memory>

#include "backends/backend.h"

namespace acceld::backend::ze {

// With one GPU of the Xe2 generation or later, Intel's driver hands a freed allocation out again
// even while its dma-buf lives on as a buffer. Only these settings stop that, and without them
// Device::Allocate fails there. A worker calls this before it starts any thread.
inline void PrepareEnvironment() {
  setenv("NEOReadDebugKeys", "1", 1);
  setenv("ExperimentalEnableDeviceAllocationCache", "0", 1);
}

// As backend::Load.
Result<std::unique_ptr<Backend>> Load();

}  // namespace acceld::backend::ze
