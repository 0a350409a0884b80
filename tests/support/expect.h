// GoogleTest matchers for the project's two kinds of failure.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <acceld/acceld.hpp>
#include <stdexcept>
#include <string>

#include "proto/base/result.h"

namespace acceld::testing {

// "OK", or "CODE: message" for the acceld::Error that `action` threw.
template <typename Action>
std::string Outcome(const Action& action) {
  try {
    action();
    return "OK";
  } catch (const Error& error) {
    return Cat(error.code_name(), ": ", error.what());
  }
}

inline std::string Outcome(const Status& status) {
  return status.ok() ? "OK" : Cat(CodeName(status.code()), ": ", status.message());
}

// Matches an Outcome by its code's name and a part of its message.
inline ::testing::Matcher<std::string> FailedWith(const char* code, const std::string& part) {
  return ::testing::AllOf(::testing::StartsWith(Cat(code, ":")), ::testing::HasSubstr(part));
}

// The value of a result that the test's set-up depends on. Throws otherwise.
template <typename T>
T Must(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(Outcome(result.status()));
  return *std::move(result);
}

inline void Must(const Status& status) {
  if (!status.ok()) throw std::runtime_error(Outcome(status));
}

}  // namespace acceld::testing

// EXPECT_ERROR(client.allocate("gpu", 1), "NOT_FOUND", "no device");
#define EXPECT_ERROR(statement, code, part)                   \
  EXPECT_THAT(::acceld::testing::Outcome([&] { statement; }), \
              ::acceld::testing::FailedWith(code, part))
