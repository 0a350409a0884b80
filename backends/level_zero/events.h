// Events through which the host and a context's GPU signal each other.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/level_zero/context.h"

namespace acceld::backend::ze {

// For one thread at a time. It outlives its events, and its context outlives it.
class EventPools {
 public:
  explicit EventPools(const Context& context) : context_(context) {}

  // Makes sure that there is room for an event, which may take memory.
  Status Reserve();

  // The caller destroys it.
  Result<ze_event_handle_t> CreateEvent();

 private:
  static constexpr uint32_t kEventsPerPool = 128;

  const Context& context_;
  std::vector<Owned<ze_event_pool_handle_t>> pools_;
  uint32_t next_index_ = kEventsPerPool;  // In the last pool.
};

}  // namespace acceld::backend::ze
