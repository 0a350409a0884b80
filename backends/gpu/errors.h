// A row of a vendor's error table.
#pragma once

#include <string_view>

#include "proto/base/result.h"

namespace acceld::backend::gpu {

// What one of a driver's errors means to acceld.
struct Meaning {
  Code code;
  std::string_view advice{};  // What the driver's own text leaves out, if anything.

  // `error` is the driver's description of it.
  Status Of(std::string_view call, std::string_view error) const {
    return Fail(code, call, " failed with ", error, advice.empty() ? "" : ": ", advice);
  }
};

}  // namespace acceld::backend::gpu
