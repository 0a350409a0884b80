// Where libacceld's exceptions become the daemon's statuses.
#pragma once

#include <acceld/acceld.hpp>
#include <new>

#include "proto/base/result.h"

namespace acceld::gateway {

// The Status that `action` returns, or the failure that it throws.
template <typename Action>
Status Caught(const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    return {FailureCode(error.code()), error.what()};
  } catch (const std::bad_alloc&) {
    return Fail(Code::kResourceExhausted, "the gateway is out of memory");
  }
}

}  // namespace acceld::gateway
