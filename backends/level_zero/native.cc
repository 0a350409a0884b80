// A client's own allocations and command lists. Part of libacceld.
#include <deque>
#include <mutex>

#include "backends/gpu/errors.h"
#include "backends/level_zero/events.h"
#include "backends/level_zero/mapping.h"
#include "backends/level_zero/memory.h"

namespace acceld::backend::ze {
namespace {

// Each step is a barrier with an event: one that the host signals, or one that it queries.
class EventLink final : public StreamLink {
 public:
  EventLink(std::shared_ptr<const Context> context, ze_command_list_handle_t list)
      : context_(std::move(context)), driver_(context_->driver()), list_(list), pools_(*context_) {}

  Status Hold(uint64_t step) override {
    ze_event_handle_t event = TRY(TakeEvent());
    return Note(ZE_CALL(driver_, zeCommandListAppendBarrier, list_, nullptr, 1, &event), held_,
                {step, event});
  }

  Status Mark(uint64_t step) override {
    ze_event_handle_t event = TRY(TakeEvent());
    return Note(ZE_CALL(driver_, zeCommandListAppendBarrier, list_, event, 0, nullptr), marks_,
                {step, event});
  }

  void Release(uint64_t step) override {
    const std::lock_guard lock(mutex_);
    for (; !held_.empty() && held_.front().number <= step; held_.pop_front()) {
      driver_.zeEventHostSignal(held_.front().event);
      released_.push_back(held_.front());
    }
  }

  uint64_t Reached() override {
    const std::lock_guard lock(mutex_);
    while (!marks_.empty() &&
           driver_.zeEventQueryStatus(marks_.front().event) == ZE_RESULT_SUCCESS) {
      reached_ = marks_.front().number;
      Retire(marks_);
    }
    // Only a later mark shows that the list has seen a release.
    while (!released_.empty() && released_.front().number < reached_) Retire(released_);
    return reached_;
  }

  Status CheckAlive() override { return context_->CheckAlive(); }

 private:
  struct Step {
    uint64_t number;
    ze_event_handle_t event;
  };

  // One that is not signalled.
  Result<ze_event_handle_t> TakeEvent() {
    std::unique_lock lock(mutex_);
    if (spare_.empty()) {
      lock.unlock();
      return events_.emplace_back(TRY(pools_.CreateEvent()), driver_.zeEventDestroy).get();
    }
    ze_event_handle_t event = spare_.back();
    TRY(ZE_CALL(driver_, zeEventHostReset, event));
    spare_.pop_back();
    return event;
  }

  Status Note(Status appended, std::deque<Step>& steps, Step step) {
    const std::lock_guard lock(mutex_);
    if (appended.ok()) {
      steps.push_back(step);
    } else {
      spare_.push_back(step.event);
    }
    return appended;
  }

  void Retire(std::deque<Step>& steps) {
    spare_.push_back(steps.front().event);
    steps.pop_front();
  }

  std::shared_ptr<const Context> context_;
  const Driver& driver_;
  ze_command_list_handle_t list_;
  EventPools pools_;
  std::vector<Owned<ze_event_handle_t>> events_;

  // Never held while appending, which may block until a hold is released.
  std::mutex mutex_;
  std::deque<Step> held_;
  std::deque<Step> released_;
  std::deque<Step> marks_;
  std::vector<ze_event_handle_t> spare_;
  uint64_t reached_ = 0;
};

class Native final : public NativeDevice {
 public:
  explicit Native(std::shared_ptr<const Context> context) : context_(std::move(context)) {}

  Result<SharedRange> Share(const void* pointer, uint64_t size) override {
    const std::optional<Identity> own = TRY(Identify(*context_, pointer));
    if (!own || own->type != ZE_MEMORY_TYPE_DEVICE) {
      return Fail(Code::kInvalidArgument, "the pointer is not of device memory");
    }
    if (own->device != context_->device()) {
      return Fail(Code::kInvalidArgument, "the memory is on another GPU, or spans several tiles");
    }
    // Intel's driver cuts small allocations that were not made for export out of a pool, whose
    // dma-buf it exports in their place. They have the pool's id.
    if (TRY(Identify(*context_, static_cast<const char*>(pointer) - 1)) == own) {
      return Fail(Code::kInvalidArgument, "the pointer must be the start of an allocation ",
                  kExportable);
    }
    TRY(CheckHolds(*context_, pointer, size));
    return SharedRange{TRY(gpu::BlameClient(*context_, DescriptorOf(*context_, pointer),
                                            Cat("the allocation must be ", kExportable)))};
  }

  Result<std::unique_ptr<StreamLink>> Link(void* stream) override {
    if (stream == nullptr) return Fail(Code::kInvalidArgument, "the command list is null");
    return std::make_unique<EventLink>(context_, static_cast<ze_command_list_handle_t>(stream));
  }

 private:
  static constexpr const char* kExportable = "made with a ze_external_memory_export_desc_t";

  std::shared_ptr<const Context> context_;
};

}  // namespace

Result<std::unique_ptr<NativeDevice>> OpenNative(std::string_view uuid, void* context) {
  if (context == nullptr) {
    return Fail(Code::kInvalidArgument,
                "Level Zero's memory and command lists belong to a context: pass its handle");
  }
  return std::make_unique<Native>(TRY(Context::Open(TRY(Driver::Open()), uuid, context)));
}

}  // namespace acceld::backend::ze
