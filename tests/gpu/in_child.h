// A process gets one start of the driver and cannot fork after it, so tests use it in children.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <stdexcept>

#include "tests/fakes/core/driver_fixture.h"

namespace acceld::testing {

// Runs `body` in a child on the fake's machine. Returns its exit status, which is 0 if it threw
// nothing and all its expectations held.
inline int InChild(const FakeDriver& driver, const std::function<void()>& body) {
  return Process([&](const Line&) {
           driver.Enter();
           body();
           if (::testing::Test::HasFailure()) throw std::runtime_error("an expectation failed");
         })
      .Wait();
}

}  // namespace acceld::testing
