// Immediate command lists and events. The commands between two barriers run in a random order, and
// only once the second has been appended.
#include <set>

#include "tests/fakes/level_zero/state.h"

namespace acceld::fake::ze {

struct List {
  List(std::shared_ptr<Context> owner, int device, bool computes)
      : context(std::move(owner)), device(device), computes(computes) {}

  const std::shared_ptr<Context> context;
  const Child child{context->children};
  const int device;
  const bool computes;
  const std::shared_ptr<Engine> engine =
      std::make_shared<Engine>(state().board, state().sticky_error, ZE_RESULT_ERROR_DEVICE_LOST);
  std::mutex mutex;
  std::vector<Node> unfenced;
  bool had_barrier = false;
  uint64_t last_work = 0;  // A ticket.
};

struct EventPool {
  EventPool(std::shared_ptr<Context> owner, const ze_event_pool_desc_t& description)
      : context(std::move(owner)), count(description.count), flags(description.flags) {}

  const std::shared_ptr<Context> context;
  const Child child{context->children};
  const uint32_t count;
  const ze_event_pool_flags_t flags;
  std::mutex mutex;
  std::set<uint32_t> taken;
};

struct Event {
  enum : uint64_t { kClear, kPromised, kSignalled };

  Event(std::shared_ptr<EventPool> owner, const ze_event_desc_t& description)
      : pool(std::move(owner)),
        index(description.index),
        flushes_for_host((description.signal & ZE_EVENT_SCOPE_FLAG_HOST) != 0) {}

  const std::shared_ptr<EventPool> pool;
  const uint32_t index;
  const bool flushes_for_host;
  std::atomic<uint64_t> word = kClear;
  std::weak_ptr<Engine> waiter;  // The last list to wait for it, until this ticket.
  uint64_t waits_until = 0;

  // Whether a list has yet to signal it, or to get past it.
  bool InUse() const {
    const auto engine = waiter.lock();
    return word == kPromised || (engine && !engine->Done(waits_until));
  }
};

namespace {

ze_result_t CreateList(ze_context_handle_t handle, ze_device_handle_t device,
                       const ze_command_queue_desc_t* description, ze_command_list_handle_t* out) {
  RequirePlain(description, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC);
  const bool computes = description->ordinal == kComputeGroup;
  Require(description->ordinal <= kComputeGroup &&
              description->index < (computes ? kComputeEngines : 1),
          "there is no such engine");
  Require(description->index == 0 || description->flags == ZE_COMMAND_QUEUE_FLAG_EXPLICIT_ONLY,
          "an index needs EXPLICIT_ONLY");
  Require(description->mode == ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
          "a list that may block its caller is not modelled");
  const auto context = state().contexts.Get(handle);
  *out = state().lists.Add(std::make_shared<List>(context, context->Member(device), computes));
  return ZE_RESULT_SUCCESS;
}

ze_result_t DestroyList(ze_command_list_handle_t handle) {
  const auto list = state().lists.Remove(handle);
  Require(list->unfenced.empty() && list->engine->Done(list->last_work),
          "the list has unfinished commands", ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
  return ZE_RESULT_SUCCESS;
}

// `make` gives the command's task.
template <typename Make>
ze_result_t Append(ze_command_list_handle_t handle, ze_event_handle_t signal, uint32_t waits,
                   const Make& make) {
  Require(signal == nullptr && waits == 0, "events are modelled only on barriers");
  const auto list = state().lists.Get(handle);
  const auto lock = Exclusively(list->mutex);
  Task task = make(*list);
  CheckTask(task);
  if (list->computes) state().board.Add(kComputeCommands, 1);
  list->unfenced.push_back({std::move(task)});
  return ZE_RESULT_SUCCESS;
}

Task CopyOn(const List& list, void* dst, const void* src, const Shape& shape) {
  Require(!shape.empty(), "the copy is empty");
  std::vector<Copy> copies;
  copies.push_back(
      {OperandOf(*list.context, list.device, dst, shape.dst_extent(), Access::kReadWrite),
       OperandOf(*list.context, list.device, src, shape.src_extent(), Access::kRead), shape});
  return copies;
}

ze_result_t AppendCopy(ze_command_list_handle_t handle, void* dst, const void* src, size_t size,
                       ze_event_handle_t signal, uint32_t waits, ze_event_handle_t* /*events*/) {
  return Append(handle, signal, waits, [&](List& list) {
    Task task = CopyOn(list, dst, src, Shape::Contiguous(size));
    const Copy& copy = std::get<std::vector<Copy>>(task).front();
    const bool with_host = copy.dst.device < 0 || copy.src.device < 0;
    Require(!state().old || list.had_barrier || !with_host || !(IsImported(dst) || IsImported(src)),
            "before a list's first barrier the CPU would copy, and crash on imported memory");
    return task;
  });
}

ze_result_t AppendRegion(ze_command_list_handle_t handle, void* dst, const ze_copy_region_t* to,
                         uint32_t dst_pitch, uint32_t /*dst_slice*/, const void* src,
                         const ze_copy_region_t* from, uint32_t src_pitch, uint32_t /*src_slice*/,
                         ze_event_handle_t signal, uint32_t waits, ze_event_handle_t* /*events*/) {
  Require(to->width == from->width && to->height == from->height, "the regions' sizes differ");
  for (const ze_copy_region_t* region : {to, from}) {
    Require((region->originX | region->originY | region->originZ | region->depth) == 0,
            "origins and a third dimension are not modelled");
  }
  const Shape shape{to->height, to->width, dst_pitch, src_pitch};
  Require(shape.block <= std::min(dst_pitch, src_pitch), "a pitch is less than the width");
  Require(std::max(shape.dst_extent(), shape.src_extent()) <= UINT32_MAX,
          "the offsets within a region do not fit in 32 bits");
  return Append(handle, signal, waits, [&](List& list) { return CopyOn(list, dst, src, shape); });
}

ze_result_t AppendFill(ze_command_list_handle_t handle, void* dst, const void* pattern,
                       size_t pattern_size, size_t size, ze_event_handle_t signal, uint32_t waits,
                       ze_event_handle_t* /*events*/) {
  Require(pattern_size == 1, "longer patterns are not modelled");
  Require(size > 0 && size <= UINT32_MAX, "the size is 0, or does not fit in 32 bits");
  return Append(handle, signal, waits, [&](List& list) {
    return Fill{OperandOf(*list.context, list.device, dst, size, Access::kReadWrite), size,
                *static_cast<const uint8_t*>(pattern)};
  });
}

ze_result_t AppendLaunch(ze_command_list_handle_t handle, ze_kernel_handle_t kernel,
                         const ze_group_count_t* groups, ze_event_handle_t signal, uint32_t waits,
                         ze_event_handle_t* /*events*/) {
  return Append(handle, signal, waits, [&](List& list) {
    Require(list.computes, "the list's engine only copies");
    return CallOf(kernel, *list.context, list.device, *groups, list.engine,
                  list.engine->submitted() + 1);
  });
}

ze_result_t AppendBarrier(ze_command_list_handle_t handle, ze_event_handle_t signal, uint32_t waits,
                          ze_event_handle_t* events) {
  const auto list = state().lists.Get(handle);
  const auto lock = Exclusively(list->mutex);
  list->had_barrier = true;
  const auto own = [&](ze_event_handle_t named) {
    auto event = state().events.Get(named);
    Require(event->pool->context == list->context, "the event is of another context");
    return event;
  };
  const auto word_of = [](const std::shared_ptr<Event>& event) {
    return Operand{reinterpret_cast<std::byte*>(&event->word), Operand::kPinned, event};
  };
  if (!list->unfenced.empty()) {
    list->engine->SubmitGraph(std::exchange(list->unfenced, {}));
    list->last_work = list->engine->submitted();
  }
  for (uint32_t i = 0; i < waits; ++i) {
    const auto awaited = own(events[i]);
    list->engine->SubmitPark(word_of(awaited), Event::kSignalled);
    awaited->waiter = list->engine;
    awaited->waits_until = list->last_work = list->engine->submitted();
  }
  if (signal == nullptr) return ZE_RESULT_SUCCESS;
  Require(waits == 0, "a barrier that waits for events does not wait for earlier commands");
  const auto event = own(signal);
  Require(event->word.exchange(Event::kPromised) == Event::kClear,
          "the event is used again without a reset",
          ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT);
  list->engine->SubmitStore(word_of(event), Event::kSignalled);
  return ZE_RESULT_SUCCESS;
}

ze_result_t CreatePool(ze_context_handle_t handle, const ze_event_pool_desc_t* description,
                       uint32_t count, ze_device_handle_t* devices, ze_event_pool_handle_t* out) {
  RequirePlain(description, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC);
  const auto context = state().contexts.Get(handle);
  for (uint32_t i = 0; i < count; ++i) context->Member(devices[i]);
  *out = state().pools.Add(std::make_shared<EventPool>(context, *description));
  return ZE_RESULT_SUCCESS;
}

ze_result_t DestroyPool(ze_event_pool_handle_t handle) {
  const auto pool = state().pools.Remove(handle);
  const std::lock_guard lock(pool->mutex);
  Require(pool->taken.empty(), "the pool still has events", ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
  return ZE_RESULT_SUCCESS;
}

ze_result_t CreateEvent(ze_event_pool_handle_t handle, const ze_event_desc_t* description,
                        ze_event_handle_t* out) {
  RequirePlain(description, ZE_STRUCTURE_TYPE_EVENT_DESC);
  const auto pool = state().pools.Get(handle);
  const std::lock_guard lock(pool->mutex);
  Require(description->index < pool->count && pool->taken.insert(description->index).second,
          "the index is past the pool's end, or taken");
  *out = state().events.Add(std::make_shared<Event>(pool, *description));
  return ZE_RESULT_SUCCESS;
}

ze_result_t DestroyEvent(ze_event_handle_t handle) {
  const auto event = state().events.Remove(handle);
  const std::lock_guard lock(event->pool->mutex);
  event->pool->taken.erase(event->index);
  Require(!event->InUse(), "a list has yet to use the event", ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
  return ZE_RESULT_SUCCESS;
}

std::shared_ptr<Event> HostEvent(ze_event_handle_t handle) {
  auto event = state().events.Get(handle);
  Require((event->pool->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE) != 0 && event->flushes_for_host,
          "the event, or the work before it, is not visible to the host",
          ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT);
  return event;
}

ze_result_t QueryEvent(ze_event_handle_t handle) {
  return HostEvent(handle)->word == Event::kSignalled ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

ze_result_t ResetEvent(ze_event_handle_t handle) {
  const auto event = HostEvent(handle);
  Require(!event->InUse(), "a list has yet to use the event");
  event->word = Event::kClear;
  return ZE_RESULT_SUCCESS;
}

ze_result_t SignalEvent(ze_event_handle_t handle) {
  Require(HostEvent(handle)->word.exchange(Event::kSignalled) == Event::kClear,
          "the event is used again without a reset");
  return ZE_RESULT_SUCCESS;
}

}  // namespace

void AwaitAllLists() {
  for (const auto& list : state().lists.All()) list->engine->Wait(list->engine->submitted());
}

}  // namespace acceld::fake::ze

FAKE_ZE_TABLE(CommandList, ze_command_list_dditable_t) {
  table->pfnCreateImmediate = FAKE_ZE_CALL(zeCommandListCreateImmediate, CreateList);
  table->pfnDestroy = FAKE_ZE_CALL(zeCommandListDestroy, DestroyList);
  table->pfnAppendMemoryCopy = FAKE_ZE_CALL(zeCommandListAppendMemoryCopy, AppendCopy);
  table->pfnAppendMemoryCopyRegion =
      FAKE_ZE_CALL(zeCommandListAppendMemoryCopyRegion, AppendRegion);
  table->pfnAppendMemoryFill = FAKE_ZE_CALL(zeCommandListAppendMemoryFill, AppendFill);
  table->pfnAppendLaunchKernel = FAKE_ZE_CALL(zeCommandListAppendLaunchKernel, AppendLaunch);
  table->pfnAppendBarrier = FAKE_ZE_CALL(zeCommandListAppendBarrier, AppendBarrier);
  return ZE_RESULT_SUCCESS;
}

FAKE_ZE_TABLE(EventPool, ze_event_pool_dditable_t) {
  table->pfnCreate = FAKE_ZE_CALL(zeEventPoolCreate, CreatePool);
  table->pfnDestroy = FAKE_ZE_CALL(zeEventPoolDestroy, DestroyPool);
  return ZE_RESULT_SUCCESS;
}

FAKE_ZE_TABLE(Event, ze_event_dditable_t) {
  table->pfnCreate = FAKE_ZE_CALL(zeEventCreate, CreateEvent);
  table->pfnDestroy = FAKE_ZE_CALL(zeEventDestroy, DestroyEvent);
  table->pfnQueryStatus = FAKE_ZE_CALL(zeEventQueryStatus, QueryEvent);
  table->pfnHostSignal = FAKE_ZE_CALL(zeEventHostSignal, SignalEvent);
  table->pfnHostReset = FAKE_ZE_CALL(zeEventHostReset, ResetEvent);
  return ZE_RESULT_SUCCESS;
}
