// The daemon's life, from claiming its directory to a clean stop.
#pragma once

#include "daemon/common/settings.h"

namespace acceld {

// Ends the process: with status 0 on SIGTERM or SIGINT, or with 1 if the daemon cannot start.
[[noreturn]] void Run(const Settings& settings);

}  // namespace acceld
