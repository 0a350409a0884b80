#include "daemon/worker/pipeline.h"

namespace acceld::worker {
namespace {

// What a poll that copied a chunk itself is taken to have cost.
constexpr uint64_t kChunkCost = 256 * kKiB;
// This many launches count as much as a piece does.
constexpr uint64_t kKernelsPerPiece = 128;

int64_t NowNs() { return Duration{Clock::now().time_since_epoch()}.count(); }

// The whole UTF-8 characters among the first bytes.
std::string_view Head(std::string_view text, size_t bytes) {
  while (bytes > 0 && bytes < text.size() && (text[bytes] & 0xc0) == 0x80) --bytes;
  return text.substr(0, bytes);
}

// A stream that cannot say how far it has come may still be using memory that others will get.
template <typename T>
T Survive(Result<T> result) {
  if (!result.ok()) [[unlikely]]
    GiveUp(result.status());
  return *result;
}

}  // namespace

Pipeline::~Pipeline() {
  if (!lanes_.empty()) context_.offload.Destroy(std::move(lanes_), driver_.closing);
}

void Pipeline::Adopt(Lane lane) {
  const DeviceIndex device = lane.device;
  lanes_[device] = {true, std::move(lane)};
  Switch(device).status().Ignore();
}

Result<Lane*> Pipeline::Switch(DeviceIndex device) {
  const auto open = [device](backend::Device& opened) { return Lane::Open(device, opened); };
  Lane* lane = TRY(context_.Reach(lanes_[device], driver_, device, open));
  if (lane == nullptr || !drained()) return nullptr;
  window_ = 2 * lane->piece_bytes;
  return lane_ = lane;
}

void Pipeline::IssueKernels(const std::string& what, uint32_t count) {
  issued_ += lane_->piece_bytes / kKernelsPerPiece;
  if (context_.tracing()) Trace(what, 0);
  if (open_.kernels == 0) {
    open_.title = &what;
    context_.counters.kernels_begun.Add(1);
  }
  open_.kernels += count;
}

void Pipeline::Trace(std::string_view what, uint64_t bytes) {
  open_.activity = std::make_unique<Activity>(
      Activity{NowNs(), 0, bytes, serial_, lane_->device, driver_.pid, driver_.handle});
  auto& name = open_.activity->name;
  // Each of the two has half of the room, and what the other leaves.
  const size_t room = name.size() - 2;
  const std::string_view label = Head(label_, room - std::min(what.size(), room / 2));
  what = Head(what, room - label.size());
  (label.empty() ? std::string(what) : Cat(label, ": ", what)).copy(name.data(), name.size());
}

void Pipeline::HoldLatch(Latch latch) {
  if (issued_ > retired_) latches_.emplace(issued_, std::move(latch));
}

void Pipeline::Signal(const BindingPtr& timeline, uint64_t value) {
  Hold(timeline);
  open_.timeline = &*timeline->timeline;
  open_.value = value;
  Flush();
}

uint64_t Pipeline::Flush() {
  const bool has_work = issued_ != closed_.issued;
  const bool closing = has_work || open_.last != closed_.last;
  closed_ = {open_.last, open_.issued = issued_};
  // A batch with no work of its own has mark 0, and ends as soon as those before it have.
  open_.mark = has_work ? Survive(lane_->stream->Mark()) : 0;
  const backend::Progress progress =
      issued_ > retired_ ? Survive(lane_->stream->Poll()) : backend::Progress{0, false};

  uint64_t cost = progress.worked ? kChunkCost : 0;
  if (progress.wants_thread && context_.scheduler.Lend(driver_, *lane_->stream)) ++cost;
  for (; !batches_.empty() && batches_.front().mark <= progress.reached; ++cost) {
    Retire(batches_.front());
    batches_.pop_front();
  }
  if (closing) {
    if (batches_.empty() && open_.mark <= progress.reached) {
      Retire(open_);
    } else {
      batches_.push_back(std::move(open_));
    }
    open_.kernels = 0;
    open_.timeline = nullptr;
    open_.held.clear();
    ++cost;
  }
  if (driver_.kernel_limit) [[unlikely]]
    EnforceKernelLimit();
  return cost;
}

void Pipeline::Retire(Batch& batch) {
  if (const std::unique_ptr<Activity> activity = std::move(batch.activity)) [[unlikely]] {
    // It could not start before the work ahead of it had ended.
    activity->start_ns = std::max(activity->start_ns, last_traced_end_ns_);
    activity->end_ns = last_traced_end_ns_ = NowNs();
    context_.activity.Write(*activity);
  }
  // The command ends later than this, so a synchronize that covers a signal returns after it.
  if (batch.timeline != nullptr) batch.timeline->Signal(batch.value);
  completed_ = batch.last;
  retired_ = batch.issued;
  if (!latches_.empty()) latches_.erase(latches_.begin(), latches_.upper_bound(retired_));
  if (batch.kernels == 0) return;
  context_.counters.kernels_ended.Add(1);
  due_.reset();
  limit_timer_ = {};
}

// Nothing but the end of its process stops a kernel.
void Pipeline::EnforceKernelLimit() {
  if (batches_.empty() || batches_.front().kernels == 0) return;
  const Deadline now = Clock::now();
  const Batch& oldest = batches_.front();
  const bool after_end = driver_.kernel_limit->after_end;
  const Duration time = after_end ? std::min<Duration>(limits::kKernelGrace * oldest.kernels,
                                                       limits::kKernelGraceInAll)
                                  : driver_.kernel_limit->time;
  if (!due_ || due_->second != after_end) due_ = {DeadlineAfter(time), after_end};
  if (now < due_->first) return;
  GiveUp(Fail(Code::kAborted, *oldest.title, oldest.kernels > 1 ? " and those after it" : "",
              " did not end within ", after_end ? "" : "its limit of ", FormatDuration(time),
              after_end ? " once the client had ended" : ""));
}

bool Pipeline::Uses(const Import& buffer) const {
  for (const Batch& batch : batches_) {
    for (const BindingPtr& binding : batch.held) {
      if (binding->buffer.get() == &buffer) return true;
    }
  }
  return false;
}

void Pipeline::WakeOnProgress() {
  if (due_) {
    const Duration left = due_->first - Clock::now();
    limit_timer_ = context_.loop.After(std::max(left, Duration::zero()),
                                       [this] { context_.scheduler.Wake(driver_); });
  }
  if (batches_.empty() || std::exchange(awaiting_, true)) return;
  context_.offload.Run(
      [stream = lane_->stream.get(), mark = batches_.front().mark] { stream->Await(mark); },
      [this, driver = driver_.shared_from_this()] {
        awaiting_ = false;
        context_.scheduler.Wake(*driver);
      });
}

}  // namespace acceld::worker
