// What a published name may be.
#pragma once

#include <string_view>

#include "proto/base/result.h"

namespace acceld {

// 1 to limits::kNameBytes bytes of UTF-8, with no control characters.
Status CheckName(std::string_view name);

}  // namespace acceld
