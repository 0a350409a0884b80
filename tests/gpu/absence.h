// A daemon whose driver for one vendor does not start.
#pragma once

#include <string>

#include "tests/integration/raw_client.h"

namespace acceld::testing {

// The reason that the daemon's device list gives, or "" if it gives none. Expects the daemon to
// serve its host device, and no other.
inline std::string WhyAbsent(const std::string& vendor, const DaemonOptions& options) {
  const Daemon daemon(options);
  RawClient client(daemon);
  client.Hello();
  v1::Request request;
  request.mutable_list_devices();
  const v1::DeviceList list = client.Call(request).reply.devices();
  EXPECT_EQ(list.devices_size(), 1);
  EXPECT_THAT(daemon.Connect().allocate("host:0", 1).read(), ::testing::ElementsAre(std::byte{0}));
  for (const v1::AbsentVendor& absent : list.absent_vendors()) {
    if (absent.vendor() == vendor) return absent.reason();
  }
  return "";
}

}  // namespace acceld::testing
