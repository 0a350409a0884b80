#include "clientlib/src/pool.h"

namespace acceld::client {
namespace {

Status NotAllocated() {
  return Fail(Code::kInvalidArgument, "the view is not from this pool, or has been freed");
}

}  // namespace

Pool::Pool(std::shared_ptr<Queue> queue, std::shared_ptr<acceld_buffer> buffer)
    : queue_(std::move(queue)), buffer_(std::move(buffer)), ranges_(buffer_->size() / kAlignment) {
  buffer_->set_pool(this);
}

Status Pool::Allocate(uint64_t size, acceld_view& view) {
  TRY(connection().CheckUsable());
  const uint64_t units = size == 0 ? 1 : (size - 1) / kAlignment + 1;
  const std::lock_guard lock(mutex_);
  const std::optional<RangeAllocator::Id> id = ranges_.Allocate(units, submitted_at_last_free_);
  if (!id) [[unlikely]] {
    return Fail(Code::kResourceExhausted, "cannot take ", FormatSize(size),
                " in one piece from a pool of ", FormatSize(buffer_->size()), " that has ",
                FormatSize(ranges_.free_length() * kAlignment), " free");
  }
  view = {buffer_.get(), ranges_.Find(*id)->start * kAlignment, size, *id};
  return {};
}

Status Pool::Free(const acceld_view& view) {
  if (connection().forked()) return connection().CheckUsable();
  const std::lock_guard lock(mutex_);
  if (view.buffer != buffer_.get() || ranges_.Find(view.block) == nullptr) return NotAllocated();
  ranges_.Free(view.block);
  submitted_at_last_free_ = queue_->submitted();
  return {};
}

Status Pool::CheckForQueue(const acceld_view& view, const Queue& queue) {
  if (&queue != queue_.get()) {
    return Fail(Code::kInvalidArgument, "a pool's view can be used only on the pool's own queue");
  }
  return FenceOf(view).status();
}

Status Pool::AwaitForClient(const acceld_view& view, Duration timeout) {
  return queue_->Await(TRY(FenceOf(view)), timeout);
}

Result<uint64_t> Pool::FenceOf(const acceld_view& view) {
  TRY(connection().CheckUsable());
  const std::lock_guard lock(mutex_);
  const RangeAllocator::Range* range = ranges_.Find(view.block);
  if (range == nullptr ||
      !RangeFits(view.offset - range->start * kAlignment, view.size, range->length * kAlignment)) {
    return NotAllocated();
  }
  return range->note;
}

}  // namespace acceld::client
