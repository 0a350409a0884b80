// Getting the ring thread off its client's CPU.
//
// The kernel often wakes a worker on the CPU of the client that rang, and then takes many
// milliseconds to part two threads that keep yielding to each other. Meanwhile a round trip costs
// two context switches: ten times what it does between two CPUs.
#pragma once

#include <fcntl.h>

#include "proto/base/clock.h"
#include "proto/posix/fd.h"

namespace acceld::worker {

class Placement {
 public:
  // Moves the calling thread if some CPU has nothing to do, and leaves its affinity as it was.
  // Returns whether it moved. Cheap to call often.
  bool MoveToIdleCpu();

 private:
  posix::Fd load_{open("/proc/loadavg", O_RDONLY | O_CLOEXEC)};
  Deadline next_look_;
};

}  // namespace acceld::worker
