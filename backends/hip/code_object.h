// The files that hold code for AMD GPUs: an ELF code object for one target, or a clang offload
// bundle of several. The runtime takes them with no length, so nothing reaches it unchecked.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "proto/base/result.h"

namespace acceld::backend::hip {

struct CodeObject {
  std::span<const std::byte> bytes;     // Whole, so that the runtime reads nothing beyond them.
  std::span<const std::byte> metadata;  // MessagePack, not yet checked.
};

// One or more parts of `image`. Fails with kInvalidArgument if it is damaged, or of another kind.
Result<std::vector<CodeObject>> CodeObjectsIn(std::span<const std::byte> image);

}  // namespace acceld::backend::hip
