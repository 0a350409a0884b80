// The C interface: queues and their pools. Commands are checked here, so that a mistake is an error
// at the call and leaves the queue usable; the worker checks them again because it trusts nobody.
#include "clientlib/src/abi/abi.h"

namespace acceld::client {
namespace {

// Makes a node of what `make(scope)` returns. Out of line, away from the commands that run.
template <typename Make>
[[gnu::cold, gnu::noinline]] Status Record(acceld_queue& queue, const Make& make) {
  TRY(queue.connection().CheckUsable());
  return queue.recorder.Record(*queue.queue, make(Scope::OfGraph(queue.connection())));
}

Status SubmitCopy(acceld_queue& queue, const acceld_view& dst, const acceld_view& src,
                  const Shape* strided) {
  if (queue.recorder.active()) [[unlikely]] {
    return Record(queue,
                  [&, strided](Scope scope) { return Command::Copy(scope, dst, src, strided); });
  }
  TRY(Scope::OfQueue(*queue.queue).CheckCopy(dst, src, strided));
  const shm::Operands operands{dst.buffer->handle(), src.buffer->handle(), dst.offset, src.offset,
                               strided != nullptr ? *strided : Shape::Contiguous(src.size)};
  return queue.queue->Submit({shm::Op::kCopy, operands}, dst.buffer->id()).status();
}

Status SubmitFill(acceld_queue& queue, const acceld_view& dst, uint8_t value) {
  if (queue.recorder.active()) [[unlikely]] {
    return Record(queue, [&](Scope scope) { return Command::Fill(scope, dst, value); });
  }
  TRY(Scope::OfQueue(*queue.queue).CheckView(dst, Access::kWrite));
  const shm::Operands operands{
      dst.buffer->handle(), {}, dst.offset, value, Shape::Contiguous(dst.size)};
  return queue.queue->Submit({shm::Op::kFill, operands}, dst.buffer->id()).status();
}

Status SubmitOnTimeline(acceld_queue& queue, shm::Op op, const std::shared_ptr<Timeline>& timeline,
                        uint64_t value) {
  if (queue.recorder.active()) [[unlikely]] {
    return Record(queue,
                  [&](Scope scope) { return Command::OnTimeline(scope, op, timeline, value); });
  }
  TRY(Scope::OfQueue(*queue.queue).CheckTimeline(*timeline, op));
  TRY(queue.connection().CheckUsable());
  const Result<uint64_t> submitted =
      queue.queue->Submit({op, {.target = timeline->handle(), .operand = value}});
  // The outcome must not depend on whether the queue failed just before this call or just after.
  if (!submitted.ok() && op == shm::Op::kSignal && queue.queue->failure()) {
    timeline->shared().FailShortOf(value, *queue.queue->failure());
  }
  return submitted.status();
}

Status SubmitKernel(acceld_queue& queue, const std::shared_ptr<const Kernel>& kernel,
                    const acceld_geometry& geometry, std::span<const acceld_argument> arguments) {
  const auto make = [&](Scope scope) {
    return Command::Launch(scope, kernel, geometry, arguments);
  };
  if (queue.recorder.active()) return Record(queue, make);
  TRY(queue.connection().CheckUsable());
  const Command command = TRY(make(Scope::OfQueue(*queue.queue)));
  const Incarnation* incarnation = TRY(command.Place(queue.queue->device()));
  if (queue.queue->HasOutlived(incarnation->module->worker())) return incarnation->Lost();
  std::vector<shm::WireCommand> wire;
  wire.reserve(command.room());
  command.Encode(incarnation, wire);
  std::vector<BufferId> written;
  for (const Operand& operand : command.operands) {
    if (operand.access == Access::kWrite) written.push_back(operand.buffer->id());
  }
  return queue.queue->SubmitAll(wire, {written});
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
  return Guarded([&] { return SubmitCopy(*queue, dst, src, nullptr); }, queue);
}

acceld_code acceld_queue_copy_strided(acceld_queue* queue, acceld_view dst, acceld_view src,
                                      uint64_t count, uint64_t block, uint64_t dst_stride,
                                      uint64_t src_stride) {
  const Shape shape{count, block, dst_stride, src_stride};
  return Guarded([&] { return SubmitCopy(*queue, dst, src, &shape); }, queue);
}

acceld_code acceld_queue_fill(acceld_queue* queue, acceld_view dst, uint8_t value) {
  return Guarded([&] { return SubmitFill(*queue, dst, value); }, queue);
}

acceld_code acceld_queue_wait(acceld_queue* queue, acceld_timeline* timeline, uint64_t value) {
  return Guarded(
      [&] { return SubmitOnTimeline(*queue, shm::Op::kWait, timeline->timeline, value); }, queue,
      timeline);
}

acceld_code acceld_queue_signal(acceld_queue* queue, acceld_timeline* timeline, uint64_t value) {
  return Guarded(
      [&] { return SubmitOnTimeline(*queue, shm::Op::kSignal, timeline->timeline, value); }, queue,
      timeline);
}

acceld_code acceld_queue_launch_kernel(acceld_queue* queue, acceld_kernel* kernel,
                                       acceld_geometry geometry, const acceld_argument* arguments,
                                       size_t count) {
  return Guarded(
      [&] {
        return SubmitKernel(*queue, kernel->kernel, geometry, {arguments, count});
      },
      queue, kernel, ArrayOf(arguments, count));
}

[[gnu::flatten]] acceld_code acceld_queue_synchronize(acceld_queue* queue, int64_t timeout_ns) {
  return Guarded(
      [&]() -> Status {
        TRY(queue->recorder.CheckIdle("synchronize"));
        return queue->queue->Await(queue->queue->submitted(), Duration(timeout_ns));
      },
      queue);
}

acceld_code acceld_queue_query(acceld_queue* queue, int* idle) {
  return Guarded(
      [&]() -> Status {
        TRY(queue->recorder.CheckIdle("query"));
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
      [&]() -> Status {
        TRY(queue->recorder.CheckIdle("watch"));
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
