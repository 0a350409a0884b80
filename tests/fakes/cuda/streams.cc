// Streams, events, and the work that goes into them.
#include <algorithm>

#include "tests/fakes/cuda/work.h"

namespace acceld::fake::cuda {
namespace {

// Within a device, pitches that cuMemAllocPitch would not give "may fail". Here some always do.
constexpr uint64_t kLocalPitchMultiple = 4;

// Unlike a braced list, it leaves behind no second user of the operands.
std::vector<Copy> Only(Copy copy) {
  std::vector<Copy> copies;
  copies.push_back(std::move(copy));
  return copies;
}

CUresult StreamCreate(CUstream* handle, unsigned flags) {
  Require(flags == CU_STREAM_NON_BLOCKING, "the fake models only non-blocking streams");
  Context& context = CurrentContext();
  ++context.objects;
  *handle = state().streams.Add(std::make_shared<Stream>(Stream{
      &context,
      std::make_shared<Engine>(state().board, state().sticky_error, CUDA_ERROR_ILLEGAL_ADDRESS)}));
  return CUDA_SUCCESS;
}

CUresult StreamSynchronize(CUstream handle) {
  const auto engine = EngineOf(handle);
  engine->Wait(engine->submitted());
  return Health();
}

CUresult CtxSynchronize() {
  for (const auto& stream : state().streams.All()) {
    if (stream->context == &CurrentContext()) stream->engine->Wait(stream->engine->submitted());
  }
  return Health();
}

CUresult StreamDestroy(CUstream handle) {
  const auto stream = state().streams.Remove(handle);
  --stream->context->objects;
  // The driver would let the work run on, and with it the use of memory that is freed next.
  Require(stream->engine->Done(stream->engine->submitted()), "the stream has unfinished work");
  return Health();
}

CUresult EventCreate(CUevent* handle, unsigned flags) {
  Require((flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)) == 0,
          "the fake does not model these flags");
  auto event = std::make_shared<Event>();
  event->context = &CurrentContext();
  event->blocking = (flags & CU_EVENT_BLOCKING_SYNC) != 0;
  ++event->context->objects;
  *handle = state().events.Add(std::move(event));
  return CUDA_SUCCESS;
}

CUresult EventRecord(CUevent handle, CUstream stream) {
  const auto event = state().events.Get(handle);
  const auto engine = EngineOf(stream);
  Require(event->context == &CurrentContext(), "the event is of another context",
          CUDA_ERROR_INVALID_HANDLE);
  const std::lock_guard lock(event->mutex);
  event->engine = engine;
  event->ticket = engine->submitted();
  return CUDA_SUCCESS;
}

// The engine is null if the event stands for no work.
std::pair<std::shared_ptr<Engine>, uint64_t> Captured(Event& event) {
  const std::lock_guard lock(event.mutex);
  return {event.engine.lock(), event.ticket};
}

CUresult EventQuery(CUevent handle) {
  const auto [engine, ticket] = Captured(*state().events.Get(handle));
  return engine == nullptr || engine->Done(ticket) ? Health() : CUDA_ERROR_NOT_READY;
}

CUresult EventSynchronize(CUevent handle) {
  const auto event = state().events.Get(handle);
  Require(event->blocking, "without CU_EVENT_BLOCKING_SYNC the wait would spin");
  if (const auto [engine, ticket] = Captured(*event); engine != nullptr) engine->Wait(ticket);
  return Health();
}

CUresult EventDestroy(CUevent handle) {
  --state().events.Remove(handle)->context->objects;
  return Health();
}

CUresult MemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream) {
  const auto engine = EngineOf(stream);
  if (size > 0) engine->Submit(Only(Resolve(dst, src, Shape::Contiguous(size))));
  return CUDA_SUCCESS;
}

CUresult Memcpy2DAsync(const CUDA_MEMCPY2D* args, CUstream stream) {
  Require(args->srcMemoryType == CU_MEMORYTYPE_UNIFIED &&
              args->dstMemoryType == CU_MEMORYTYPE_UNIFIED &&
              (args->srcXInBytes | args->srcY | args->dstXInBytes | args->dstY) == 0,
          "the fake models only unified addresses without offsets");
  const Shape shape{args->Height, args->WidthInBytes, args->dstPitch, args->srcPitch};
  if (shape.empty()) return CUDA_SUCCESS;
  std::optional<Copy> copy = ResolvePitched(args->dstDevice, args->srcDevice, shape);
  if (!copy) return CUDA_ERROR_INVALID_VALUE;
  EngineOf(stream)->Submit(Only(*std::move(copy)));
  return CUDA_SUCCESS;
}

CUresult MemcpyBatchAsync(CUdeviceptr* dsts, CUdeviceptr* srcs, size_t* sizes, size_t count,
                          CUmemcpyAttributes* attributes, size_t* firsts, size_t attribute_count,
                          CUstream stream) {
  Require(attribute_count > 0 && firsts[0] == 0, "every copy needs attributes");
  for (size_t i = 0; i < attribute_count; ++i) {
    Require(firsts[i] < count && (i == 0 || firsts[i] > firsts[i - 1]),
            "the attributes' indices must rise, and stay below the count");
    Require(attributes[i].srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_STREAM,
            "a source may be read before earlier work in the stream has written it");
  }
  std::vector<Copy> copies;
  copies.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    Require(sizes[i] > 0, "a copy is empty");
    copies.push_back(Resolve(dsts[i], srcs[i], Shape::Contiguous(sizes[i])));
  }
  EngineOf(stream)->Submit(std::move(copies));
  state().board.Add(kBatchedCopies, count);
  return CUDA_SUCCESS;
}

CUresult MemcpyBatchAsync128(CUdeviceptr* dsts, CUdeviceptr* srcs, size_t* sizes, size_t count,
                             CUmemcpyAttributes* attributes, size_t* firsts, size_t attribute_count,
                             size_t* failed, CUstream stream) {
  *failed = SIZE_MAX;
  return MemcpyBatchAsync(dsts, srcs, sizes, count, attributes, firsts, attribute_count, stream);
}

CUresult MemsetD8Async(CUdeviceptr dst, unsigned char value, size_t size, CUstream stream) {
  const auto engine = EngineOf(stream);
  if (size > 0) engine->SubmitFill(Resolve(dst, size, Access::kReadWrite), size, value);
  return CUDA_SUCCESS;
}

CUresult StreamWriteValue64(CUstream stream, CUdeviceptr dst, cuuint64_t value, unsigned flags) {
  Require(flags == CU_STREAM_WRITE_VALUE_DEFAULT, "the fake does not model these flags");
  EngineOf(stream)->SubmitStore(Resolve(dst, sizeof value, Access::kReadWrite), value);
  return CUDA_SUCCESS;
}

CUresult StreamWaitValue64(CUstream stream, CUdeviceptr word, cuuint64_t value, unsigned flags) {
  Require(flags == CU_STREAM_WAIT_VALUE_GEQ, "the fake does not model these flags");
  EngineOf(stream)->SubmitPark(Resolve(word, sizeof value, Access::kRead), value);
  return CUDA_SUCCESS;
}

CUresult StreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  state().streams.Get(stream)->capturing = true;
  return CUDA_SUCCESS;
}

CUresult StreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  *status = state().streams.Get(stream)->capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                   : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

// A thread's own default stream never has work here.
CUresult StreamQuery(CUstream handle) {
  if (handle == CU_STREAM_PER_THREAD) return Health();
  const auto engine = EngineOf(handle);
  return engine->Done(engine->submitted()) ? Health() : CUDA_ERROR_NOT_READY;
}

CUresult ExchangeCaptureMode(CUstreamCaptureMode* mode) {
  thread_local CUstreamCaptureMode current = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::swap(*mode, current);
  return CUDA_SUCCESS;
}

}  // namespace

// The default stream is not modelled, since work in it would wait for other streams.
std::shared_ptr<Engine> EngineOf(CUstream handle) {
  const auto stream = state().streams.Get(handle);
  Require(stream->context == &CurrentContext(), "the stream is of another context",
          CUDA_ERROR_INVALID_HANDLE);
  return stream->engine;
}

Operand Resolve(CUdeviceptr address, uint64_t size, Access needed) {
  return state().memory.Resolve(CurrentContext().device, address, size, needed);
}

Copy Resolve(CUdeviceptr dst, CUdeviceptr src, const Shape& shape) {
  return {Resolve(dst, shape.dst_extent(), Access::kReadWrite),
          Resolve(src, shape.src_extent(), Access::kRead), shape};
}

std::optional<Copy> ResolvePitched(CUdeviceptr dst, CUdeviceptr src, const Shape& shape) {
  Require(std::min(shape.dst_stride, shape.src_stride) >= shape.block,
          "a pitch is less than the width");
  Require(std::max(shape.dst_stride, shape.src_stride) <=
              static_cast<uint64_t>(state().machine.max_pitch),
          "a pitch is above CU_DEVICE_ATTRIBUTE_MAX_PITCH");
  Copy copy = Resolve(dst, src, shape);
  if (copy.dst.device >= 0 && copy.src.device >= 0 &&
      (shape.dst_stride | shape.src_stride) % kLocalPitchMultiple != 0) {
    return std::nullopt;
  }
  return copy;
}

std::vector<Entry> StreamEntries() {
  return {
      FAKE_CUDA_ENTRY(cuStreamCreate, 2000, kContext, StreamCreate),
      FAKE_CUDA_ENTRY(cuStreamSynchronize, 2000, kInit, StreamSynchronize),
      FAKE_CUDA_ENTRY(cuCtxSynchronize, 2000, kContext, CtxSynchronize),
      FAKE_CUDA_ENTRY(cuStreamDestroy, 4000, kInit, StreamDestroy),
      FAKE_CUDA_ENTRY(cuEventCreate, 2000, kContext, EventCreate),
      FAKE_CUDA_ENTRY(cuEventRecord, 2000, kContext, EventRecord),
      FAKE_CUDA_ENTRY(cuEventQuery, 2000, kHealth, EventQuery),
      FAKE_CUDA_ENTRY(cuEventSynchronize, 2000, kContext, EventSynchronize),
      FAKE_CUDA_ENTRY(cuEventDestroy, 4000, kInit, EventDestroy),
      FAKE_CUDA_ENTRY(cuMemcpyAsync, 4000, kContext, MemcpyAsync),
      FAKE_CUDA_ENTRY(cuMemcpy2DAsync, 3020, kContext, Memcpy2DAsync),
      FAKE_CUDA_ENTRY(cuMemcpyBatchAsync, 12080, kContext, MemcpyBatchAsync128),
      FAKE_CUDA_ENTRY(cuMemcpyBatchAsync, 13000, kContext, MemcpyBatchAsync),
      FAKE_CUDA_ENTRY(cuMemsetD8Async, 3020, kContext, MemsetD8Async),
      FAKE_CUDA_ENTRY(cuStreamQuery, 2000, kContext, StreamQuery),
      FAKE_CUDA_ENTRY(cuStreamBeginCapture, 10010, kContext, StreamBeginCapture),
      FAKE_CUDA_ENTRY(cuStreamIsCapturing, 10000, kContext, StreamIsCapturing),
      FAKE_CUDA_ENTRY(cuThreadExchangeStreamCaptureMode, 10010, kInit, ExchangeCaptureMode),
      FAKE_CUDA_ENTRY(cuStreamWaitValue64, 11070, kContext, StreamWaitValue64),
      FAKE_CUDA_ENTRY(cuStreamWriteValue64, 11070, kContext, StreamWriteValue64),
  };
}

}  // namespace acceld::fake::cuda
