// The C interface: queues and their pools. Commands are checked here, so that a mistake is an error
// at the call and leaves the queue usable; the worker checks them again because it trusts nobody.
#include "clientlib/src/abi/abi.h"

namespace acceld::client {
namespace {

Status CheckSameClient(const Queue& queue, const Connection& other) {
  if (&queue.connection() == &other) return {};
  return Fail(Code::kInvalidArgument,
              "the queue is another client's: pass the object to that client with a token");
}

Status CheckSource(const Queue& queue, const acceld_view& view) {
  TRY(CheckSameClient(queue, view.buffer->connection()));
  TRY(CheckRange(view.offset, view.size, view.buffer->size()));
  Pool* pool = view.buffer->pool();
  return pool == nullptr ? Status() : pool->CheckForQueue(view, queue);
}

Status CheckDestination(const Queue& queue, const acceld_view& view) {
  TRY(CheckSource(queue, view));
  return view.buffer->thought_writable() ? Status() : ReadOnly();
}

Status SubmitCopy(Queue& queue, const acceld_view& dst, const acceld_view& src,
                  const Shape& shape) {
  TRY(CheckDestination(queue, dst));
  TRY(CheckSource(queue, src));
  const shm::Operands operands{dst.buffer->handle(), src.buffer->handle(), dst.offset, src.offset,
                               shape};
  return queue.Submit({shm::Op::kCopy, operands}, dst.buffer->id()).status();
}

Status SubmitOnTimeline(Queue& queue, shm::Op op, const Timeline& timeline, uint64_t value) {
  TRY(CheckSameClient(queue, timeline.connection()));
  return queue.Submit({op, {.target = timeline.handle(), .operand = value}}).status();
}

Status SubmitSignal(Queue& queue, Timeline& timeline, uint64_t value) {
  TRY(CheckSameClient(queue, timeline.connection()));
  TRY(timeline.CheckCanSignal());
  TRY(queue.connection().CheckUsable());
  Status status = SubmitOnTimeline(queue, shm::Op::kSignal, timeline, value);
  // The outcome must not depend on whether the queue failed just before this call or just after.
  if (!status.ok() && queue.failure()) timeline.shared().FailShortOf(value, *queue.failure());
  return status;
}

}  // namespace

extern "C" {

acceld_code acceld_client_queue(acceld_client* client, const char* device, acceld_queue** queue) {
  return Guarded(
      [&]() -> Status {
        std::shared_ptr<Queue> opened = TRY(client->client->OpenQueue(device));
        *queue = new acceld_queue{client->client, std::move(opened)};
        return {};
      },
      client, device, queue);
}

void acceld_queue_close(acceld_queue* queue) { Close(queue); }

const char* acceld_queue_device(const acceld_queue* queue) {
  return queue ? queue->queue->device().c_str() : "";
}

[[gnu::flatten]] acceld_code acceld_queue_copy(acceld_queue* queue, acceld_view dst,
                                               acceld_view src) {
  return Guarded(
      [&] {
        if (dst.size != src.size) {
          return Fail(Code::kInvalidArgument, "cannot copy ", src.size, " bytes to a view of ",
                      dst.size, ": take a view of the larger side");
        }
        return SubmitCopy(*queue->queue, dst, src, Shape::Contiguous(src.size));
      },
      queue, dst.buffer, src.buffer);
}

acceld_code acceld_queue_copy_strided(acceld_queue* queue, acceld_view dst, acceld_view src,
                                      uint64_t count, uint64_t block, uint64_t dst_stride,
                                      uint64_t src_stride) {
  return Guarded(
      [&]() -> Status {
        const Shape shape{count, block, dst_stride, src_stride};
        TRY(CheckCopy(shape, {dst.offset, dst.size}, {src.offset, src.size},
                      dst.buffer->id() == src.buffer->id()));
        return SubmitCopy(*queue->queue, dst, src, shape);
      },
      queue, dst.buffer, src.buffer);
}

acceld_code acceld_queue_fill(acceld_queue* queue, acceld_view dst, uint8_t value) {
  return Guarded(
      [&]() -> Status {
        TRY(CheckDestination(*queue->queue, dst));
        const shm::Operands operands{
            dst.buffer->handle(), {}, dst.offset, value, Shape::Contiguous(dst.size)};
        return queue->queue->Submit({shm::Op::kFill, operands}, dst.buffer->id()).status();
      },
      queue, dst.buffer);
}

acceld_code acceld_queue_wait(acceld_queue* queue, acceld_timeline* timeline, uint64_t value) {
  return Guarded(
      [&] { return SubmitOnTimeline(*queue->queue, shm::Op::kWait, *timeline->timeline, value); },
      queue, timeline);
}

acceld_code acceld_queue_signal(acceld_queue* queue, acceld_timeline* timeline, uint64_t value) {
  return Guarded([&] { return SubmitSignal(*queue->queue, *timeline->timeline, value); }, queue,
                 timeline);
}

[[gnu::flatten]] acceld_code acceld_queue_synchronize(acceld_queue* queue, int64_t timeout_ns) {
  return Guarded(
      [&] { return queue->queue->Await(queue->queue->submitted(), Duration(timeout_ns)); }, queue);
}

acceld_code acceld_queue_query(acceld_queue* queue, int* idle) {
  return Guarded(
      [&]() -> Status {
        *idle =
            TRY(Look(queue->connection(), queue->queue->CompletionOf(queue->queue->submitted())));
        return {};
      },
      queue, idle);
}

acceld_code acceld_queue_reserve(acceld_queue* queue, uint32_t commands, int64_t timeout_ns) {
  return Guarded([&] { return queue->queue->Reserve(commands, Duration(timeout_ns)); }, queue);
}

acceld_code acceld_queue_watch(acceld_queue* queue, acceld_watch** watch) {
  return Guarded(
      [&] {
        return StartWatch(queue->queue, queue->connection(),
                          queue->queue->CompletionOf(queue->queue->submitted()), watch);
      },
      queue, watch);
}

acceld_code acceld_queue_pool(acceld_queue* queue, uint64_t capacity, acceld_pool** pool) {
  return Guarded(
      [&]() -> Status {
        // A size too large to round is too large for any device.
        const uint64_t size = std::max(capacity, RoundUp(capacity, Pool::kAlignment));
        auto buffer = TRY(Allocate(*queue->client, queue->queue->device().c_str(), size));
        *pool = new acceld_pool(queue->queue, std::move(buffer));
        return {};
      },
      queue, pool);
}

void acceld_pool_close(acceld_pool* pool) { Close(pool); }

acceld_code acceld_pool_allocate(acceld_pool* pool, uint64_t size, acceld_view* view) {
  return Guarded([&] { return pool->Allocate(size, *view); }, pool, view);
}

acceld_code acceld_pool_free(acceld_pool* pool, acceld_view view) {
  return Guarded([&] { return pool->Free(view); }, pool);
}

}  // extern "C"
}  // namespace acceld::client
