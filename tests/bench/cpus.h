// Which CPUs a benchmark's processes run on.
#pragma once

#include <sched.h>

#include <array>

namespace acceld::bench {

// While it lives, this thread and the processes that it starts keep to two CPUs on different cores.
// Every side of a comparison then crosses the same distance and is as short of CPUs.
class TwoCpus {
 public:
  // Throws Unavailable if there is only one core.
  TwoCpus();
  TwoCpus(const TwoCpus&) = delete;
  ~TwoCpus();

  int operator[](int side) const { return cpus_.at(side); }

 private:
  cpu_set_t before_{};
  std::array<int, 2> cpus_{};
};

// Keeps a thread, by default this one, on one CPU.
void Pin(int cpu, pid_t thread = 0);

}  // namespace acceld::bench
