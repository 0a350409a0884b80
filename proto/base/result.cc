#include "proto/base/result.h"

#include <array>

namespace acceld {
namespace {

constexpr std::array kCodeNames = {
    "OK",        "CANCELLED",      "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
    "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
    "ABORTED",   "OUT_OF_RANGE",   "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
    "DATA_LOSS", "UNAUTHENTICATED"};

}  // namespace

const char* CodeName(Code code) {
  const auto number = static_cast<size_t>(code);
  return number < kCodeNames.size() ? kCodeNames[number] : "UNKNOWN";
}

Code FailureCode(uint64_t number) {
  return number > 0 && number < kCodeNames.size() ? static_cast<Code>(number) : Code::kUnknown;
}

Status::Status(Code code, std::string message)
    : failure_(std::make_shared<const Failure>(Failure{code, std::move(message)})) {}

const std::string& Status::message() const {
  static const std::string kNone;
  return ok() ? kNone : failure_->message;
}

Status Status::In(std::string_view context) const {
  return ok() ? Status() : Fail(code(), context, ": ", message());
}

}  // namespace acceld
