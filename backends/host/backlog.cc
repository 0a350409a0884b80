#include "backends/host/backlog.h"

namespace acceld::backend::host {

void Backlog::Append(const Entry& entry) {
  Entry& last = entries_.back();
  last.next = &entries_.emplace_back(entry);
  const uint64_t ahead = pending_.fetch_add(1, std::memory_order_acq_rel);
  while (entries_.size() > ahead + 2) entries_.pop_front();
  if (ahead == 0) Advance();
}

// Passes marks until it has opened a job or nothing is left.
void Backlog::Advance() {
  do {
    current_ = current_->next;
    if (const uint64_t chunks = current_->job.chunks(); chunks > 0) {
      first_chunk_ = opened_.load(std::memory_order_relaxed);
      opened_.store(first_chunk_ + chunks, std::memory_order_release);  // To RunChunk.
      break;
    }
    if (current_->mark != 0) reached_.store(current_->mark, std::memory_order_release);
  } while (pending_.fetch_sub(1, std::memory_order_acq_rel) > 1);
  advanced_.Notify();
}

uint64_t Backlog::RunChunk() {
  uint64_t chunk = claimed_.load(std::memory_order_relaxed);
  do {
    if (chunk >= opened_.load(std::memory_order_acquire)) return 0;
  } while (!claimed_.compare_exchange_weak(chunk, chunk + 1, std::memory_order_acq_rel));

  const uint64_t end = first_chunk_ + current_->job.chunks();
  const uint64_t traffic = current_->job.Run(chunk - first_chunk_);
  // The last to finish acquires the others' bytes here, and passes them on.
  if (finished_.fetch_add(1, std::memory_order_acq_rel) + 1 == end &&
      pending_.fetch_sub(1, std::memory_order_acq_rel) > 1) {
    Advance();
  }
  return traffic;
}

void Backlog::Sleep(uint64_t mark) {
  advanced_.Await([&] { return reached() >= mark || available() > 0; });
}

}  // namespace acceld::backend::host
