// A client's own allocations and streams on a GPU. Part of libacceld.
#pragma once

#include <memory>

#include "backends/gpu/context.h"
#include "backends/native.h"

namespace acceld::backend::gpu {

std::unique_ptr<NativeDevice> MakeNative(std::shared_ptr<const Context> context);

}  // namespace acceld::backend::gpu
