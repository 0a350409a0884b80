#include "backends/level_zero/events.h"

namespace acceld::backend::ze {

Status EventPools::Reserve() {
  if (next_index_ < kEventsPerPool) return {};
  const Driver& driver = context_.driver();
  const ze_event_pool_desc_t description{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr,
                                         ZE_EVENT_POOL_FLAG_HOST_VISIBLE, kEventsPerPool};
  ze_device_handle_t device = context_.device();
  ze_event_pool_handle_t pool = nullptr;
  TRY(ZE_CALL(driver, zeEventPoolCreate, context_.handle(), &description, 1, &device, &pool));
  pools_.emplace_back(pool, driver.zeEventPoolDestroy);
  next_index_ = 0;
  return {};
}

Result<ze_event_handle_t> EventPools::CreateEvent() {
  TRY(Reserve());
  // At this scope the GPU's caches are flushed before a signal, and invalidated after a wait.
  const ze_event_desc_t description{ZE_STRUCTURE_TYPE_EVENT_DESC, nullptr, next_index_++,
                                    ZE_EVENT_SCOPE_FLAG_HOST, ZE_EVENT_SCOPE_FLAG_HOST};
  ze_event_handle_t event = nullptr;
  TRY(ZE_CALL(context_.driver(), zeEventCreate, pools_.back().get(), &description, &event));
  return event;
}

}  // namespace acceld::backend::ze
