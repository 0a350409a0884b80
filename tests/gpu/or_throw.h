// Failures as exceptions, for programs that use a driver or a backend directly.
#pragma once

#include <stdexcept>

#include "proto/base/result.h"

namespace acceld::gpu {

inline void OrThrow(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <typename T>
T OrThrow(Result<T> result) {
  OrThrow(result.status());
  return *std::move(result);
}

}  // namespace acceld::gpu
