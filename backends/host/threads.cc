#include "backends/host/threads.h"

#include <pthread.h>

#include <algorithm>
#include <latch>
#include <memory>
#include <numeric>
#include <system_error>

#include "proto/base/limits.h"

namespace acceld::backend::host {
namespace {

std::vector<int> AllowedCpus() {
  cpu_set_t set{};
  // It fails only where there are more CPUs than the set can name. Then any of those will do.
  const bool known = sched_getaffinity(0, sizeof set, &set) == 0;
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!known || CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

}  // namespace

uint32_t AllowedThreads() { return AllowedCpus().size(); }

uint32_t UsefulThreads() { return std::min(AllowedThreads(), limits::kHostThreads); }

Places::Places(uint32_t count) : cpus_(count) {
  const std::vector<int> allowed = AllowedCpus();
  for (size_t i = 0; i < allowed.size(); ++i) {
    CPU_SET(allowed[i], &cpus_[i * count / allowed.size()]);
  }
}

uint32_t Places::Here() const {
  const int cpu = sched_getcpu();
  uint32_t place = count() - 1;
  while (place > 0 && !CPU_ISSET(cpu, &cpus_[place])) --place;
  return place;
}

std::vector<uint32_t> Places::Deal(uint32_t threads) const {
  std::vector<uint32_t> dealt(count());
  std::iota(dealt.begin(), dealt.end(), 0);
  for (uint32_t place = 0; place < count(); ++place) {
    dealt.insert(dealt.end(), std::max(CPU_COUNT(&cpus_[place]), 1) - 1, place);
  }
  dealt.resize(threads);
  return dealt;
}

std::jthread Places::Start(uint32_t place, const std::function<void()>& body) const {
  // A thread that has ended has the id 0, which to sched_setaffinity means the caller.
  const auto placed = std::make_shared<std::latch>(1);
  try {
    std::jthread thread([placed, body] {
      body();
      placed->wait();
    });
    // If the place is empty or no longer allowed, the thread runs wherever the caller may.
    pthread_setaffinity_np(thread.native_handle(), sizeof(cpu_set_t), &cpus_[place]);
    placed->count_down();
    return thread;
  } catch (const std::system_error&) {
    return {};
  }
}

void RunOnThreads(uint32_t threads, const std::function<void()>& body) {
  std::vector<std::jthread> others;
  if (threads > 1) {
    const Places places(threads);
    const uint32_t here = places.Here();
    for (uint32_t i = 1; i < threads; ++i) {
      others.push_back(places.Start((here + i) % threads, body));
    }
  }
  body();
}

}  // namespace acceld::backend::host
