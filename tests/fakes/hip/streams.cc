// Streams, events, copies and fills. The null stream is not modelled, since work in it would wait
// for other streams.
#include <algorithm>

#include "tests/fakes/hip/state.h"

namespace acceld::fake::hip {
namespace {

// Which copies are moved, and whether they then fault or only lose their order, varies by release.
void RequireAtHome(const Stream& stream, const Operand& operand, uint64_t address) {
  if (operand.device == Operand::kPageable || state().plain.ExtentOf(address)) return;
  Require(state().homes.Of(address) == stream.device,
          "the copy would move to the null stream of the GPU that imported or pinned its memory");
}

void SubmitCopy(StreamHandle handle, void* dst, const void* src, const Shape& shape, int kind) {
  const auto stream = state().streams.Get(handle);
  Require(kind == kCopyByAddresses, "the fake does not model this kind of copy");
  if (shape.empty()) return;
  AddressSpace& memory = state().memory;
  std::vector<Copy> copies;
  copies.push_back(
      {memory.Resolve(stream->device, AddressOf(dst), shape.dst_extent(), Access::kReadWrite),
       memory.Resolve(stream->device, AddressOf(src), shape.src_extent(), Access::kRead), shape});
  RequireAtHome(*stream, copies[0].dst, AddressOf(dst));
  RequireAtHome(*stream, copies[0].src, AddressOf(src));
  const int host_sides = (copies[0].dst.device < 0) + (copies[0].src.device < 0);
  Require(shape.count == 1 || host_sides == 0 ||
              (host_sides == 1 && (shape.dst_stride | shape.src_stride) % 4 == 0),
          "the calling thread would have to go through every row");
  stream->engine.Submit(std::move(copies));
}

// Null if the event stands for no work. Needs the event's mutex.
std::shared_ptr<Stream> StreamOf(const Event& event) {
  auto stream = event.stream.lock();
  Require(event.ticket == 0 || stream != nullptr, "the runtime would read a destroyed stream");
  return stream;
}

// The real runtime takes any memory that it knows, though its header speaks only of signal memory.
Operand WordAt(const Stream& stream, void* word, Access needed) {
  return state().memory.Resolve(stream.device, AddressOf(word), sizeof(uint64_t), needed);
}

void RequireNoWaiter(const Event& event) {
  Require(event.waiters == 0, "the call would block until hipEventSynchronize has returned");
}

}  // namespace

Error hipStreamCreateWithFlags(StreamHandle* handle, unsigned flags) {
  return Serve(__func__, [&] {
    Require(flags == kStreamNonBlocking, "the fake models only non-blocking streams");
    *handle = state().streams.Add(std::make_shared<Stream>(CurrentDevice()));
  });
}

Error hipStreamSynchronize(StreamHandle handle) {
  return Serve(__func__, [&] {
    state().streams.Get(handle)->Finish();
    return Health();
  });
}

Error hipStreamDestroy(StreamHandle handle) {
  return Serve(__func__, [&] { state().streams.Remove(handle)->Finish(); });
}

Error hipStreamBeginCapture(StreamHandle handle, int /*mode*/) {
  return Serve(__func__, [&] { state().streams.Get(handle)->capturing = true; });
}

Error hipStreamIsCapturing(StreamHandle handle, int* capture) {
  return Serve(__func__, [&] { *capture = state().streams.Get(handle)->capturing ? 1 : 0; });
}

Error hipStreamWaitValue64(StreamHandle handle, void* word, uint64_t value, unsigned flags,
                           uint64_t mask) {
  return Serve(__func__, [&] {
    Require(flags == kWaitForAtLeast && mask == UINT64_MAX, "the fake does not model this wait");
    const auto stream = state().streams.Get(handle);
    stream->engine.SubmitPark(WordAt(*stream, word, Access::kRead), value);
  });
}

Error hipStreamWriteValue64(StreamHandle handle, void* word, uint64_t value, unsigned flags) {
  return Serve(__func__, [&] {
    Require(flags == 0, "the flags must be 0");
    const auto stream = state().streams.Get(handle);
    stream->engine.SubmitStore(WordAt(*stream, word, Access::kReadWrite), value);
  });
}

Error hipEventCreateWithFlags(EventHandle* handle, unsigned flags) {
  return Serve(__func__, [&] {
    Require((flags & ~(kEventBlocking | kEventUntimed | kEventReleasesToSystem)) == 0,
            "the fake does not model these flags");
    auto event = std::make_shared<Event>();
    event->device = CurrentDevice();
    *handle = state().events.Add(std::move(event));
  });
}

Error hipEventRecord(EventHandle handle, StreamHandle stream_handle) {
  return Serve(__func__, [&] {
    const auto event = state().events.Get(handle);
    const auto stream = state().streams.Get(stream_handle);
    Require(event->device == stream->device, "the event is of another device", kInvalidHandle);
    const std::lock_guard lock(event->mutex);
    RequireNoWaiter(*event);
    event->stream = stream;
    event->ticket = stream->engine.submitted();
  });
}

Error hipEventQuery(EventHandle handle) {
  return Serve(__func__, [&] {
    const auto event = state().events.Get(handle);
    const std::lock_guard lock(event->mutex);
    RequireNoWaiter(*event);
    const auto stream = StreamOf(*event);
    return stream == nullptr || stream->engine.Done(event->ticket) ? Health() : kNotReady;
  });
}

Error hipEventSynchronize(EventHandle handle) {
  return Serve(__func__, [&] {
    const auto event = state().events.Get(handle);
    Require(state().waits_asleep.at(event->device),
            "without hipDeviceScheduleBlockingSync the wait would spin");
    std::unique_lock lock(event->mutex);
    const auto stream = StreamOf(*event);
    const uint64_t ticket = event->ticket;
    ++event->waiters;
    lock.unlock();
    if (stream != nullptr) stream->engine.Wait(ticket);
    lock.lock();
    --event->waiters;
    return Health();
  });
}

Error hipEventDestroy(EventHandle handle) {
  return Serve(__func__, [&] { state().events.Remove(handle); });
}

Error hipMemcpyAsync(void* dst, const void* src, size_t size, int kind, StreamHandle stream) {
  return Serve(__func__, [&] { SubmitCopy(stream, dst, src, Shape::Contiguous(size), kind); });
}

Error hipMemcpy2DAsync(void* dst, size_t dst_pitch, const void* src, size_t src_pitch, size_t width,
                       size_t height, int kind, StreamHandle stream) {
  return Serve(__func__, [&] {
    Require(std::min(dst_pitch, src_pitch) >= width, "a pitch is less than the width");
    Require(std::max(dst_pitch, src_pitch) < static_cast<size_t>(state().machine.max_pitch),
            "a pitch is not below hipDeviceAttributeMaxPitch");
    SubmitCopy(stream, dst, src, {height, width, dst_pitch, src_pitch}, kind);
  });
}

Error hipMemsetD8Async(void* dst, unsigned char value, size_t size, StreamHandle handle) {
  return Serve(__func__, [&] {
    const auto stream = state().streams.Get(handle);
    if (size == 0) return;
    Operand filled =
        state().memory.Resolve(stream->device, AddressOf(dst), size, Access::kReadWrite);
    Require(filled.device >= 0, "the calling thread would wait for the stream, and do the filling");
    stream->engine.SubmitFill(std::move(filled), size, value);
  });
}

}  // namespace acceld::fake::hip
