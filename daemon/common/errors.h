// A Status in a message.
#pragma once

#include "acceld/v1/control.pb.h"
#include "proto/base/result.h"

namespace acceld {

inline v1::Error ToMessage(const Status& status) {
  v1::Error error;
  error.set_code(static_cast<uint32_t>(status.code()));
  error.set_message(Printable(status.message()));
  return error;
}

inline Status FromMessage(const v1::Error& error) {
  return error.code() == 0 ? Status() : Status(FailureCode(error.code()), error.message());
}

inline Status RegistrationEnded() {
  return Fail(Code::kFailedPrecondition,
              "the buffer was registered memory, which ended with its owner");
}

}  // namespace acceld
