#include "backends/level_zero/stream.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "backends/gpu/event_stream.h"
#include "backends/level_zero/events.h"
#include "backends/level_zero/module.h"

namespace acceld::backend::ze {
namespace {

using Clock = std::chrono::steady_clock;

// The driver works out the offsets within one region copy or fill in 32 bits.
constexpr uint64_t kMaxSpan = 2 * kGiB;

// zeEventHostSynchronize spins on Linux, so a waiter looks and naps. A nap is a fraction of the
// time waited so far, which bounds both the delay that it adds and the number of looks.
constexpr int kNapFraction = 8;
constexpr Clock::duration kShortestNap = std::chrono::microseconds(10);
constexpr Clock::duration kLongestNap = std::chrono::milliseconds(2);

// A lost GPU's events just stay unsignalled, and asking after the GPU costs system calls.
constexpr Clock::duration kStatusInterval = std::chrono::milliseconds(50);

void* PointerAt(Address address) { return reinterpret_cast<void*>(address); }

// The commands of a list may run in any order, so a barrier stands between any two that must not.
class ZeStream final : public gpu::EventStream {
 public:
  ZeStream(const Context& context, ze_command_list_handle_t list)
      : EventStream(AwaitedQuery::kAnswers),
        context_(context),
        driver_(context.driver()),
        list_(list, driver_.zeCommandListDestroy) {}
  ~ZeStream() override { Drain(); }

  Status Copy(Address dst, Address src, uint64_t size) override {
    TRY(Fence());
    return AppendCopy(dst, src, size);
  }

  Result<bool> CopyAll(const CopyBatch& batch) override {
    TRY(Fence());
    for (size_t i = 0; i < batch.size(); ++i) {
      TRY(AppendCopy(batch.dsts()[i], batch.srcs()[i], batch.sizes()[i]));
    }
    return true;
  }

  Result<bool> CopyPitched(const Transfer& transfer) override {
    const auto [count, block, dst_stride, src_stride] = transfer.shape;
    const uint64_t most_rows = kMaxSpan / std::max(dst_stride, src_stride);
    if (most_rows < 2) return false;
    TRY(Fence());
    for (uint64_t row = 0; row < count; row += most_rows) {
      const ze_copy_region_t region{
          .width = static_cast<uint32_t>(block),
          .height = static_cast<uint32_t>(std::min(most_rows, count - row))};
      TRY(ZE_CALL(driver_, zeCommandListAppendMemoryCopyRegion, list_.get(),
                  PointerAt(transfer.dst + row * dst_stride), &region, dst_stride, 0,
                  PointerAt(transfer.src + row * src_stride), &region, src_stride, 0, nullptr, 0,
                  nullptr));
    }
    return true;
  }

  Status Fill(Address dst, uint64_t size, uint8_t value) override {
    TRY(Fence());
    for (uint64_t done = 0; done < size; done += kMaxSpan) {
      TRY(ZE_CALL(driver_, zeCommandListAppendMemoryFill, list_.get(), PointerAt(dst + done),
                  &value, sizeof value, std::min(kMaxSpan, size - done), nullptr, 0, nullptr));
    }
    return {};
  }

  Status Run(const Launch& launch) override {
    TRY(Fence());
    return AppendLaunch(list_.get(), launch);
  }

  // The GPU makes every copy, even from host to host, so no address needs special care.
  Result<bool> IsHostMemory(Address /*address*/) override { return false; }

  Status ReserveEvents() { return pools_.Reserve(); }

 private:
  static ze_event_handle_t Native(Event event) { return static_cast<ze_event_handle_t>(event); }

  Result<Event> CreateEvent() override { return TRY(pools_.CreateEvent()); }

  Status Record(Event event) override {
    TRY(ZE_CALL(driver_, zeEventHostReset, Native(event)));
    TRY(ZE_CALL(driver_, zeCommandListAppendBarrier, list_.get(), Native(event), 0, nullptr));
    unfenced_ = false;
    last_recorded_ = event;
    return {};
  }

  Result<bool> HasHappened(Event event) override {
    const ze_result_t state = driver_.zeEventQueryStatus(Native(event));
    if (state != ZE_RESULT_NOT_READY) {
      TRY(Check(state, "zeEventQueryStatus"));
      return true;
    }
    if (const Clock::time_point now = Clock::now(); now >= next_status_.load()) {
      TRY(context_.CheckAlive());
      next_status_ = now + kStatusInterval;
    }
    return false;
  }

  Status WaitFor(Event event) override {
    for (const Clock::time_point start = Clock::now(); !TRY(HasHappened(event));) {
      std::this_thread::sleep_for(
          std::clamp((Clock::now() - start) / kNapFraction, kShortestNap, kLongestNap));
    }
    return {};
  }

  Status DestroyEvent(Event event) override {
    return ZE_CALL(driver_, zeEventDestroy, Native(event));
  }

  // A list cannot be waited for in specification 1.4, but only its events.
  Status Synchronize() override {
    return last_recorded_ != nullptr ? WaitFor(last_recorded_) : Status();
  }

  // Puts the commands that follow after all earlier ones.
  Status Fence() {
    if (!std::exchange(unfenced_, true)) return {};
    return ZE_CALL(driver_, zeCommandListAppendBarrier, list_.get(), nullptr, 0, nullptr);
  }

  Status AppendCopy(Address dst, Address src, uint64_t size) {
    return ZE_CALL(driver_, zeCommandListAppendMemoryCopy, list_.get(), PointerAt(dst),
                   PointerAt(src), size, nullptr, 0, nullptr);
  }

  const Context& context_;
  const Driver& driver_;
  EventPools pools_{context_};
  Owned<ze_command_list_handle_t> list_;
  // There are commands after the last barrier, or there has been none. Before 23.43, Intel's driver
  // makes small copies on the CPU until a list has had one, and crashes if the memory is imported.
  bool unfenced_ = true;
  Event last_recorded_ = nullptr;
  std::atomic<Clock::time_point> next_status_ = Clock::now() + kStatusInterval;
};

// The first group that copies, and that runs kernels or does not.
Result<std::optional<Engines>> FindEngines(const Context& context, bool computing) {
  const ze_command_queue_group_properties_t blank{ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES};
  const auto groups = TRY(
      ZE_LIST(context.driver(), zeDeviceGetCommandQueueGroupProperties, blank, context.device()));
  for (uint32_t group = 0; group < groups.size(); ++group) {
    const bool copies = (groups[group].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY) != 0;
    const bool computes = (groups[group].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE) != 0;
    if (copies && computes == computing && groups[group].numQueues > 0) {
      return Engines{group, groups[group].numQueues};
    }
  }
  return std::nullopt;
}

}  // namespace

Result<Engines> FindComputeEngines(const Context& context) {
  if (const auto engines = TRY(FindEngines(context, /*computing=*/true))) return *engines;
  return Fail(Code::kUnimplemented, "the GPU has no engine that both copies and runs kernels");
}

Result<std::optional<Engines>> FindCopyEngines(const Context& context) {
  return FindEngines(context, /*computing=*/false);
}

Result<std::unique_ptr<NativeStream>> CreateNativeStream(const Context& context, Engines engines,
                                                         uint32_t index) {
  const ze_command_queue_desc_t description{
      .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
      .ordinal = engines.group,
      .index = index,
      .flags = index > 0 ? ze_command_queue_flags_t{ZE_COMMAND_QUEUE_FLAG_EXPLICIT_ONLY} : 0,
      .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
  ze_command_list_handle_t list = nullptr;
  TRY(ZE_CALL(context.driver(), zeCommandListCreateImmediate, context.handle(), context.device(),
              &description, &list));
  auto stream = std::make_unique<ZeStream>(context, list);
  // A pool takes memory, which is better asked for here than on the ring thread.
  TRY(stream->ReserveEvents());
  return stream;
}

}  // namespace acceld::backend::ze
