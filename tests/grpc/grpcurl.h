// Runs the real grpcurl against a real daemon.
#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include "proto/posix/directory.h"
#include "tests/support/daemon.h"
#include "tests/support/expect.h"

namespace acceld::testing {

class Grpcurl : public ::testing::Test {
 protected:
  explicit Grpcurl(DaemonOptions options = {.gateway = true}) : daemon_(std::move(options)) {}

  void SetUp() override {
    if (const char* chosen = std::getenv("ACCELD_GRPCURL")) {
      program_ = chosen;
    } else if (RunProgram({program_, "-version"}).status != 0) {
      GTEST_SKIP() << "grpcurl is not in PATH, and ACCELD_GRPCURL does not name it";
    }
  }

  std::vector<std::string> Command(const std::string& verb, std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {program_, "-plaintext"});
    flags.insert(flags.end(), {"unix://" + posix::GrpcSocket(daemon_.dir()), verb});
    return flags;
  }

  std::string Run(const std::string& verb, const std::vector<std::string>& flags = {}) const {
    const Output output = RunProgram(Command(verb, flags));
    return output.out + output.err;
  }

  std::string program_ = "grpcurl";
  Daemon daemon_;
};

}  // namespace acceld::testing
