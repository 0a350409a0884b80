#include "daemon/worker/placement.h"

#include <sched.h>
#include <unistd.h>

#include <cstdio>

namespace acceld::worker {

bool Placement::MoveToIdleCpu() {
  const Deadline now = Clock::now();
  if (now < next_look_) return false;
  next_look_ = now + std::chrono::microseconds(500);

  char load[128] = {};
  int runnable = 0;
  cpu_set_t allowed;
  if (pread(load_.get(), load, sizeof load - 1, 0) <= 0 ||
      std::sscanf(load, "%*s %*s %*s %d", &runnable) != 1 ||
      sched_getaffinity(0, sizeof allowed, &allowed) != 0 || runnable > CPU_COUNT(&allowed)) {
    return false;
  }
  cpu_set_t others = allowed;
  CPU_CLR(sched_getcpu(), &others);
  return sched_setaffinity(0, sizeof others, &others) == 0 &&
         sched_setaffinity(0, sizeof allowed, &allowed) == 0;
}

}  // namespace acceld::worker
