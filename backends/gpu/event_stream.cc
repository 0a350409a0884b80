#include "backends/gpu/event_stream.h"

namespace acceld::backend::gpu {

Status EventStream::Mark() {
  Event event = TakeSpare();
  if (event == nullptr) event = TRY(CreateEvent());
  Status recorded = Record(event);
  const std::lock_guard lock(mutex_);
  (recorded.ok() ? pending_ : spare_).push_back(event);
  return recorded;
}

Result<uint64_t> EventStream::Reached() {
  // Held during a query, so that no wait for the same event starts beside it.
  const std::lock_guard lock(mutex_);
  while (!pending_.empty()) {
    Event event = pending_.front();
    if (event == awaited_ && awaited_query_ == AwaitedQuery::kBlocks) break;
    if (!TRY(HasHappened(event))) break;
    spare_.push_back(event);
    pending_.pop_front();
    ++reached_;
  }
  return reached_;
}

void EventStream::Await(uint64_t mark) {
  std::unique_lock lock(mutex_);
  if (mark <= reached_ || mark - reached_ > pending_.size()) return;
  Event event = awaited_ = pending_[mark - reached_ - 1];
  lock.unlock();
  WaitFor(event).Ignore();
  lock.lock();
  awaited_ = nullptr;
}

void EventStream::Drain() {
  // An event does the waiting if one can be had, to spare the spinning.
  if (Mark().ok()) Await(reached_ + pending_.size());
  Synchronize().Ignore();
  spare_.insert(spare_.end(), pending_.begin(), pending_.end());
  for (Event event : spare_) DestroyEvent(event).Ignore();
}

// Null if there is none. Recording the awaited event again would make Await sleep past its mark.
EventStream::Event EventStream::TakeSpare() {
  const std::lock_guard lock(mutex_);
  if (spare_.empty() || spare_.front() == awaited_) return nullptr;
  Event event = spare_.front();
  spare_.pop_front();
  return event;
}

}  // namespace acceld::backend::gpu
