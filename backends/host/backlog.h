// A stream's unfinished jobs and marks. One thread, the owner, adds them; any threads run chunks of
// the oldest job, and whoever finishes its last chunk opens the next. No call but Sleep ever waits.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>

#include "backends/host/event_count.h"
#include "backends/host/job.h"

namespace acceld::backend::host {

class Backlog {
 public:
  // These two are for the owner.
  void Add(const Job& job) { Append({job}); }
  void AddMark(uint64_t mark) {
    if (!empty()) return Append({Job(), mark});
    reached_.store(mark, std::memory_order_release);
  }

  // Both of these acquire the bytes that the finished jobs wrote.
  bool empty() const { return pending_.load(std::memory_order_acquire) == 0; }
  uint64_t reached() const { return reached_.load(std::memory_order_acquire); }

  // How many chunks could be started now.
  uint64_t available() const {
    const uint64_t claimed = claimed_.load(std::memory_order_acquire);
    return opened_.load(std::memory_order_acquire) - claimed;
  }

  // Runs one chunk and returns its memory traffic, or 0 if none is available.
  uint64_t RunChunk();

  // Blocks until `mark`, which has been added, is reached or a chunk is available.
  void Sleep(uint64_t mark);

 private:
  struct Entry {
    Job job;
    uint64_t mark = 0;  // Set instead of a job.
    Entry* next = nullptr;
  };

  void Append(const Entry& entry);
  void Advance();

  // The owner's. The first entry is always a finished one, since its `next` may yet be read.
  std::deque<Entry> entries_{1};

  // Whoever raises this from 0, or lowers it to more than 0, must call Advance.
  std::atomic<uint64_t> pending_ = 0;
  std::atomic<uint64_t> reached_ = 0;

  // Chunks are numbered through all jobs. The last two fields change only while every opened chunk
  // is finished, so a claim keeps them still.
  alignas(64) std::atomic<uint64_t> opened_ = 0;
  std::atomic<uint64_t> claimed_ = 0;
  std::atomic<uint64_t> finished_ = 0;
  const Entry* current_ = &entries_.front();
  uint64_t first_chunk_ = 0;

  EventCount advanced_;
};

}  // namespace acceld::backend::host
