// How the insides of a fake driver turn a call down. The vendor's entry point catches these and
// returns its own error numbers.
#pragma once

#include <stdexcept>
#include <string>

#include "proto/base/result.h"
#include "tests/fakes/core/board.h"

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

// The vendor's number for the exception being handled in `call`. A Breach goes on the board unless
// there is a sticky error, after which nothing can be cleaned up in order, so nobody is to blame.
inline int ErrorFor(Board& board, std::string_view call, int sticky_error, int out_of_memory,
                    int invalid_value) {
  try {
    throw;
  } catch (const OutOfMemory&) {
    return out_of_memory;
  } catch (const Breach& breach) {
    if (sticky_error == 0) board.Breach(Cat(call, ": ", breach.what()));
    return breach.error != 0 ? breach.error : invalid_value;
  }
}

// The value of a system call that the fake's memory depends on.
template <typename T>
T OrOutOfMemory(Result<T> result) {
  if (!result.ok()) throw OutOfMemory();
  return *std::move(result);
}

}  // namespace acceld::fake
