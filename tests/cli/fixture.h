// Runs the real accelctl against a real daemon.
#pragma once

#include <string>
#include <vector>

#include "tests/support/daemon.h"
#include "tests/support/expect.h"

namespace acceld::testing {

// Matches an Output with this exit status and `part` in its standard error.
MATCHER_P2(Complains, status, part, "") {
  return arg.status == status && arg.out.empty() && arg.err.starts_with("accelctl: ") &&
         arg.err.find(part) != std::string::npos;
}

MATCHER(Succeeds, "") { return arg.status == 0 && arg.err.empty(); }

inline void PrintTo(const Output& output, std::ostream* stream) {
  *stream << "status " << output.status << ", output " << Quote(output.out) << ", errors "
          << Quote(output.err);
}

class Accelctl : public ::testing::Test {
 protected:
  explicit Accelctl(DaemonOptions options = {.flags = {"--host-devices", "2", "--host-memory",
                                                       "64M"},
                                             .gateway = true})
      : daemon_(std::move(options)) {}

  Output Run(std::vector<std::string> arguments, const std::string& input = "") const {
    arguments.insert(arguments.begin(), {BuiltPath("bin/accelctl"), "--dir", daemon_.dir()});
    return RunProgram(arguments, {}, input);
  }

  // Runs a script in `folder_`, with accelctl in its PATH and the daemon in ACCELD_DIR.
  Output Shell(const std::string& script) const {
    return RunProgram({"bash", "-euo", "pipefail", "-c", "cd \"$1\"; PATH=$2:$PATH; " + script,
                       "bash", folder_.path(), BuiltPath("bin")},
                      {"ACCELD_DIR=" + daemon_.dir()});
  }

  Daemon daemon_;
  TempDir folder_;
};

}  // namespace acceld::testing
