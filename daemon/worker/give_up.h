// The end of a worker that cannot go on. The broker fails its queues, passes its last words to
// their clients, and starts another worker when one is needed.
#pragma once

#include "proto/base/result.h"

namespace acceld::worker {

[[noreturn]] void GiveUp(const Status& reason);

// A backend's way of saying that this process has lost the driver.
inline void GiveUpIfDriverLost(const Status& status) {
  if (status.code() == Code::kAborted) GiveUp(status);
}

// From now on a host kernel's fault gives up, naming the kernel. Any other crash stays a crash.
void CatchKernelFaults();

}  // namespace acceld::worker
