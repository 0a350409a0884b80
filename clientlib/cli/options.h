// What every command of accelctl takes.
#pragma once

#include <string>

#include "proto/base/clock.h"

namespace acceld::cli {

struct Options {
  std::string dir;
  // How long the daemon may take to answer.
  Duration timeout = std::chrono::seconds(30);
  bool json = false;
};

}  // namespace acceld::cli
