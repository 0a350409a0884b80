// What a code object says of itself. The runtime reads as many arguments as this lists, whatever it
// is given, and before ROCm 7.2 it has no call that tells them.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "proto/base/geometry.h"

namespace acceld::backend::hip {

struct Metadata {
  std::string target;  // "gfx90a:xnack-", or empty.
  // By name, without the parameters that the runtime fills in itself.
  std::map<std::string, std::vector<Parameter>> kernels;
};

// Fails with kInvalidArgument if it is damaged.
Result<Metadata> ReadMetadata(std::span<const std::byte> message_pack);

}  // namespace acceld::backend::hip
