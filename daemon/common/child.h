// What each of the broker's children does first.
#pragma once

#include <sys/prctl.h>

#include <csignal>

#include "daemon/common/log.h"
#include "proto/posix/fd.h"

namespace acceld {

// A child's socket to the broker. Further descriptors follow it.
inline constexpr int kBrokerSocket = 3;
// A worker that gives up writes the reason here, as text.
inline constexpr int kLastWordsSocket = 4;

// Takes `name`, starts logging, arranges to die with the broker, and returns its socket.
inline posix::Fd BecomeChild(const char* name) {
  prctl(PR_SET_NAME, name);
  // Reaches even a child that hangs in a driver. A broker that died earlier shows on the socket.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  StartLogging(name);
  return posix::Fd(kBrokerSocket);
}

}  // namespace acceld
