#include "tests/bench/cpus.h"

#include <fstream>
#include <span>

#include "proto/base/text.h"
#include "tests/bench/harness.h"

namespace acceld::bench {
namespace {

void Confine(std::span<const int> cpus, pid_t thread) {
  cpu_set_t set{};
  for (const int cpu : cpus) CPU_SET(cpu, &set);
  Require(sched_setaffinity(thread, sizeof set, &set) == 0, "cannot set the CPU affinity");
}

// The lowest-numbered CPU of the same core.
int CoreOf(int cpu) {
  std::ifstream(Cat("/sys/devices/system/cpu/cpu", cpu, "/topology/thread_siblings_list")) >> cpu;
  return cpu;
}

}  // namespace

TwoCpus::TwoCpus() {
  Require(sched_getaffinity(0, sizeof before_, &before_) == 0, "cannot read the CPU affinity");
  size_t found = 0;
  for (int cpu = 0; cpu < CPU_SETSIZE && found < cpus_.size(); ++cpu) {
    if (CPU_ISSET(cpu, &before_) && (found == 0 || CoreOf(cpu) != CoreOf(cpus_[0]))) {
      cpus_[found++] = cpu;
    }
  }
  if (found < cpus_.size()) throw Unavailable("it needs two cores");
  Confine(cpus_, 0);
}

TwoCpus::~TwoCpus() { sched_setaffinity(0, sizeof before_, &before_); }

void Pin(int cpu, pid_t thread) { Confine({&cpu, 1}, thread); }

}  // namespace acceld::bench
