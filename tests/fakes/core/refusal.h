// How the insides of a fake driver turn a call down. The vendor's entry point catches these and
// returns its own error numbers.
#pragma once

#include <stdexcept>
#include <string>

#include "proto/base/result.h"

namespace acceld::fake {

// The caller broke the vendor's documented contract.
struct Breach : std::runtime_error {
  explicit Breach(const std::string& rule, int error = 0) : runtime_error(rule), error(error) {}
  int error;  // The vendor's number, or 0 for its "invalid value".
};

struct OutOfMemory {};

inline void Require(bool condition, const char* rule, int error = 0) {
  if (!condition) throw Breach(rule, error);
}

// The value of a system call that the fake's memory depends on.
template <typename T>
T OrOutOfMemory(Result<T> result) {
  if (!result.ok()) throw OutOfMemory();
  return *std::move(result);
}

}  // namespace acceld::fake
