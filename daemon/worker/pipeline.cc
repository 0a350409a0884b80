#include "daemon/worker/pipeline.h"

namespace acceld::worker {
namespace {

// What a poll that copied a chunk itself is taken to have cost.
constexpr uint64_t kChunkCost = 256 * kKiB;

}  // namespace

Pipeline::Pipeline(Context& context, Runnable& owner, shm::RingConsumer& ring, Lane first)
    : context_(context), owner_(owner), ring_(ring) {
  Pending<Lane>& lane = lanes_[first.device];
  lane.started = true;
  lane_ = &*lane.result.emplace(std::move(first));
}

Pipeline::~Pipeline() { context_.offload.Destroy(std::move(lanes_), std::move(closed_latch_)); }

Result<Lane*> Pipeline::Switch(DeviceIndex device) {
  Pending<Lane>& lane = lanes_[device];
  if (!lane.result) {
    context_.Start(lane, owner_.shared_from_this(), device,
                   [device](backend::Device& opened) { return Lane::Open(device, opened); });
    return nullptr;
  }
  if (!lane.result->ok()) return lane.result->status();
  if (!drained()) return nullptr;
  return lane_ = &**lane.result;
}

void Pipeline::Signal(const BindingPtr& timeline, uint64_t value) {
  Hold(timeline);
  open_.timeline = &*timeline->timeline;
  open_.value = value;
  Flush();
}

// A stream that cannot say how far it has come may still be using memory that others will get.
template <typename T>
T Pipeline::Survive(Result<T> result) {
  if (result.ok()) [[likely]]
    return *result;
  ring_.SetFailure({shm::Cause::kCommandFailed}, result.status().message());
  GiveUp(result.status());
}

uint64_t Pipeline::Flush() {
  const bool closing = open_.bytes > 0 || open_.last != closed_;
  closed_ = open_.last;
  // A batch with no work of its own has mark 0, and ends as soon as those before it have.
  open_.mark = open_.bytes > 0 ? Survive(lane_->stream->Mark()) : 0;
  const backend::Progress progress =
      bytes_in_flight_ > 0 ? Survive(lane_->stream->Poll()) : backend::Progress{0, false};

  uint64_t cost = progress.worked ? kChunkCost : 0;
  for (; !batches_.empty() && batches_.front().mark <= progress.reached; ++cost) {
    Retire(batches_.front());
    batches_.pop_front();
  }
  if (!closing) return cost;
  if (batches_.empty() && open_.mark <= progress.reached) {
    Retire(open_);
  } else {
    batches_.push_back(std::move(open_));
  }
  open_.bytes = 0;
  open_.timeline = nullptr;
  open_.held.clear();
  return cost + 1;
}

void Pipeline::Retire(Batch& batch) {
  // In this order, so that a synchronize which covers a signal returns after it.
  if (batch.timeline != nullptr) batch.timeline->Signal(batch.value);
  ring_.End(batch.last, false);
  bytes_in_flight_ -= batch.bytes;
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
  if (batches_.empty() || std::exchange(awaiting_, true)) return;
  context_.offload.Run(
      [stream = lane_->stream.get(), mark = batches_.front().mark] { stream->Await(mark); },
      [this, owner = owner_.shared_from_this()] {
        awaiting_ = false;
        context_.scheduler.Wake(*owner);
      });
}

}  // namespace acceld::worker
