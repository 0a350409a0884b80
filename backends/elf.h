// Checks of ELF images, for loaders that would otherwise read past a truncated one.
#pragma once

#include <cstddef>
#include <span>

#include "proto/base/result.h"

namespace acceld::backend {

bool IsElf(std::span<const std::byte> image);

// Succeeds if it is a 64-bit ELF file that holds all of its tables, segments and sections.
Status CheckElfIsWhole(std::span<const std::byte> image);

}  // namespace acceld::backend
