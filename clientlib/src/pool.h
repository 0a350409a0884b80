// Scratch views of one buffer, for one queue. Safe across threads.
//
// The queue runs in order, so its later commands can use freed memory at once. Only the client's
// own reads, writes and mappings have to wait for the commands from before the memory was freed.
#pragma once

#include <memory>
#include <mutex>

#include "clientlib/src/buffer.h"
#include "clientlib/src/range_allocator.h"

namespace acceld::client {

class Pool {
 public:
  static constexpr uint64_t kAlignment = 256;

  // `buffer`'s size is a multiple of kAlignment.
  Pool(std::shared_ptr<Queue> queue, std::shared_ptr<acceld_buffer> buffer);
  ~Pool() { buffer_->set_pool(nullptr); }

  Connection& connection() const { return buffer_->connection(); }

  Status Allocate(uint64_t size, acceld_view& view);
  Status Free(const acceld_view& view);

  // `view` is of this pool's buffer.
  Status CheckForQueue(const acceld_view& view, const Queue& queue);
  Status AwaitForClient(const acceld_view& view, Duration timeout);

 private:
  Result<uint64_t> FenceOf(const acceld_view& view);

  std::shared_ptr<Queue> queue_;
  std::shared_ptr<acceld_buffer> buffer_;
  std::mutex mutex_;
  RangeAllocator ranges_;  // In units of kAlignment.
  uint64_t submitted_at_last_free_ = 0;
};

}  // namespace acceld::client
