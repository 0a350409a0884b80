#include "backends/host/threads.h"

#include <sched.h>

#include <algorithm>
#include <system_error>
#include <vector>

#include "proto/base/limits.h"

namespace acceld::backend::host {

uint32_t UsefulThreads() {
  cpu_set_t cpus;
  // It fails only where there are more CPUs than the set can name.
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) return limits::kHostThreads;
  return std::min<uint32_t>(CPU_COUNT(&cpus), limits::kHostThreads);
}

std::jthread TryThread(const std::function<void()>& body) {
  try {
    return std::jthread(body);
  } catch (const std::system_error&) {
    return {};
  }
}

void RunOnThreads(uint32_t threads, const std::function<void()>& body) {
  std::vector<std::jthread> others;
  for (uint32_t i = 1; i < threads; ++i) others.push_back(TryThread(body));
  body();
}

}  // namespace acceld::backend::host
