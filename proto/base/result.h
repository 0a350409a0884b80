// Errors as values. Everything in the project that can fail returns a Status or a Result<T>.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "proto/base/text.h"

namespace acceld {

// The canonical codes, numbered as in gRPC and Abseil.
enum class Code : uint8_t {
  kOk = 0,
  kCancelled = 1,
  kUnknown = 2,
  kInvalidArgument = 3,
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kAlreadyExists = 6,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kAborted = 10,
  kOutOfRange = 11,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
  kDataLoss = 15,
  kUnauthenticated = 16,
};

// "RESOURCE_EXHAUSTED" and so on.
const char* CodeName(Code code);

// The code of a failure that another process reported. Never kOk, whatever the number.
Code FailureCode(uint64_t number);

// Success, or a code with a message for people. Success costs one null pointer.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Code code, std::string message);

  bool ok() const { return failure_ == nullptr; }
  Code code() const { return ok() ? Code::kOk : failure_->code; }
  const std::string& message() const;

  // The same failure as "`context`: message".
  Status In(std::string_view context) const;

  // Says at the call site that a failure changes nothing there.
  void Ignore() const {}

 private:
  struct Failure {
    Code code;
    std::string message;
  };
  std::shared_ptr<const Failure> failure_;
};

// A failure whose message is the parts in a row. Kept out of line, away from hot paths.
template <typename... Parts>
[[gnu::cold, gnu::noinline]] Status Fail(Code code, const Parts&... parts) {
  return Status(code, Cat(parts...));
}

// A T, or the failure that stood in its way.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(Status failure) : status_(std::move(failure)) {}  // NOLINT(google-explicit-constructor)

  template <typename U = T, typename = std::enable_if_t<std::is_convertible_v<U&&, T>>>
  Result(U&& value)  // NOLINT(google-explicit-constructor)
      : value_(std::in_place, std::forward<U>(value)) {}

  bool ok() const { return value_.has_value(); }
  const Status& status() const { return status_; }

  T& operator*() & { return *value_; }
  const T& operator*() const& { return *value_; }
  T&& operator*() && { return *std::move(value_); }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

 private:
  Status status_;
  std::optional<T> value_;
};

namespace result_internal {
inline Status FailureOf(const Status& status) { return status; }
template <typename T>
Status FailureOf(const Result<T>& result) {
  return result.status();
}
inline void ValueOf(Status&& /*status*/) {}
template <typename T>
T ValueOf(Result<T>&& result) {
  return *std::move(result);
}
}  // namespace result_internal

}  // namespace acceld

// Yields the value of a Result, or nothing for a Status. Returns from the caller on failure.
#define TRY(...)                                                \
  ({                                                            \
    auto try_outcome = (__VA_ARGS__);                           \
    if (__builtin_expect(!try_outcome.ok(), 0)) {               \
      return ::acceld::result_internal::FailureOf(try_outcome); \
    }                                                           \
    ::acceld::result_internal::ValueOf(std::move(try_outcome)); \
  })
