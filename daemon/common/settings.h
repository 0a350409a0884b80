// What the operator chose.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "proto/base/clock.h"
#include "proto/base/limits.h"

namespace acceld {

// Who may load modules for `host`, which are native code that runs with the daemon's uid.
enum class HostModules : uint8_t { kNone, kOwnUid, kAll };

struct Settings {
  std::string dir;
  uint32_t host_devices = 1;
  uint64_t host_bytes = 0;  // Of each. 0 is the default share of the node's memory.
  bool gateway = true;
  std::string metrics = "127.0.0.1:9478";  // Or "off".
  bool metrics_chosen = false;
  bool spin = true;
  Duration driver_timeout = limits::kDriverTimeout;
  Duration kernel_timeout{};  // 0 is no limit.
  HostModules host_modules = HostModules::kOwnUid;
  // Pairs of accelerators, by id or UUID, that must not address each other. "all" is any.
  std::vector<std::pair<std::string, std::string>> no_peer;
};

}  // namespace acceld
