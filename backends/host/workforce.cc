#include "backends/host/workforce.h"

#include <pthread.h>

#include <algorithm>
#include <system_error>

#include "proto/base/limits.h"

namespace acceld::backend::host {

Workforce::Workforce(uint32_t threads)
    : copiers_("acceld-copy", std::min(threads, limits::kHostThreads)),
      runners_("acceld-kernel", threads) {}

// Each of these threads may make an offer to either crew.
Workforce::~Workforce() {
  spares_.clear();
  copiers_.Stop();
  runners_.Stop();
}

bool Workforce::StartSpare(const std::function<void()>& body) {
  const std::lock_guard lock(mutex_);
  spares_.remove_if([](const Spare& spare) { return spare.done.load(); });
  if (spares_.size() == limits::kHostSpareThreads) return false;
  Spare& spare = spares_.emplace_back();
  try {
    spare.thread = std::jthread([body, &done = spare.done] {
      pthread_setname_np(pthread_self(), "acceld-spare");
      body();
      done = true;
    });
    return true;
  } catch (const std::system_error&) {
    spares_.pop_back();
    return false;
  }
}

}  // namespace acceld::backend::host
