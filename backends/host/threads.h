// Extra threads for work that is faster with them and still correct without.
#pragma once

#include <sched.h>

#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

namespace acceld::backend::host {

// How many CPUs the calling thread may use.
uint32_t AllowedThreads();

// How many threads, the caller among them, are worth setting on memory-bound work.
uint32_t UsefulThreads();

// The CPUs that the calling thread may use, cut into places for a thread or a few each. Left to
// itself the kernel often runs a woken thread on its waker's CPU for longer than a copy lasts.
// Places are runs of neighbours, so they also spread threads over a large machine's caches and
// memory links.
class Places {
 public:
  explicit Places(uint32_t count);

  uint32_t count() const { return static_cast<uint32_t>(cpus_.size()); }

  // The place of the CPU that the caller is on.
  uint32_t Here() const;

  // The place of each of so many threads: first one for each place, then one for each other CPU.
  std::vector<uint32_t> Deal(uint32_t threads) const;

  // A thread that keeps to a place. It is not joinable if the system has none to give.
  std::jthread Start(uint32_t place, const std::function<void()>& body) const;

 private:
  std::vector<cpu_set_t> cpus_;
};

// Runs `body` on the calling thread and on up to `threads - 1` new ones, and waits for them.
void RunOnThreads(uint32_t threads, const std::function<void()>& body);

}  // namespace acceld::backend::host
