// The conformance suite: what every backend must do, through the public API and a real daemon.
//
// By default it runs on `host` and on each vendor's fake driver. With ACCELD_CONFORMANCE_VENDOR set
// it runs on that vendor alone, through the machine's own driver, and fails if there is no device.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/bytes.h"
#include "tests/support/daemon.h"
#include "tests/support/expect.h"

namespace acceld::testing {

class Conformance : public ::testing::TestWithParam<std::string> {
 protected:
  Conformance();

  uint64_t Used() const { return UsedBytes(client, device); }
  Buffer Holding(const std::string& on, const Bytes& bytes) const;

  std::shared_ptr<void> fake;
  std::optional<Daemon> daemon;
  Client client;
  // The vendor's first device.
  std::string device;
  // Up to three of the vendor's, and a host device.
  std::vector<std::string> devices;
  Queue queue;
};

}  // namespace acceld::testing
