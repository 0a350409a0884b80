// Errors that every GPU's backend reports in the same way.
#pragma once

#include <string_view>

#include "proto/base/result.h"

namespace acceld::backend::gpu {

// What one of a driver's errors means to acceld: a row of a vendor's error table.
struct Meaning {
  Code code;
  std::string_view advice{};  // What the driver's own text leaves out, if anything.

  // `error` is the driver's description of it.
  Status Of(std::string_view call, std::string_view error) const {
    return Fail(code, call, " failed with ", error, advice.empty() ? "" : ": ", advice);
  }
};

// For a call that acts on a client's word about a descriptor, a handle or a pointer. Drivers do not
// say which error a wrong one gets, and it may be one that elsewhere means a mistake of acceld's or
// a lost GPU. So `context` is asked whether it lives, lest a refusal end a worker that others use.
template <typename T, typename Context>
Result<T> BlameClient(const Context& context, Result<T> outcome, std::string_view cause) {
  const Code code = outcome.status().code();
  if (outcome.ok() || code == Code::kResourceExhausted || code == Code::kFailedPrecondition ||
      code == Code::kPermissionDenied || (code == Code::kAborted && !context.CheckAlive().ok())) {
    return outcome;
  }
  return Fail(Code::kInvalidArgument, cause, ": ", outcome.status().message());
}

// For a module that was compiled from C++.
inline Status NoSuchKernel(std::string_view name) {
  return Fail(Code::kNotFound, "the module has no kernel ", Quote(name),
              R"(: one that is not extern "C" goes by its mangled name)");
}

}  // namespace acceld::backend::gpu
