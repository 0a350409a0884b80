// The kinds of module that the driver loads. It is given no length and believes an image's own
// headers, so they are checked against the length here.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "proto/base/result.h"

namespace acceld::backend::cuda {

// Yields PTX as the string that the driver takes, and nothing for a whole cubin or fatbin, which
// it takes as they are. Anything else is kInvalidArgument.
Result<std::optional<std::string>> CheckImage(std::span<const std::byte> image);

}  // namespace acceld::backend::cuda
