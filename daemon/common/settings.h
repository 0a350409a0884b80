// What the operator chose.
#pragma once

#include <cstdint>
#include <string>

#include "proto/base/clock.h"
#include "proto/base/limits.h"

namespace acceld {

struct Settings {
  std::string dir;
  uint32_t host_devices = 1;
  uint64_t host_bytes = 0;  // Of each. 0 is the default share of the node's memory.
  bool gateway = true;
  std::string metrics = "127.0.0.1:9478";  // Or "off".
  bool metrics_chosen = false;
  bool spin = true;
  Duration driver_timeout = limits::kDriverTimeout;
};

}  // namespace acceld
