#include "backends/hip/stream.h"

#include <algorithm>

#include "backends/gpu/event_stream.h"
#include "backends/hip/module.h"

namespace acceld::backend::hip {
namespace {

// The copy engines, which serve host memory, take only pitches that are a multiple of this.
constexpr uint64_t kEnginePitchMultiple = 4;

class HipStream final : public gpu::EventStream {
 public:
  // hipEventSynchronize holds the event's lock for as long as it waits.
  HipStream(const Context& context, StreamHandle stream, uint64_t max_pitch)
      : EventStream(AwaitedQuery::kBlocks),
        context_(context),
        stream_(stream),
        max_pitch_(max_pitch) {}
  HipStream(const HipStream&) = delete;

  ~HipStream() override {
    Drain();
    HIP_CALL_ON(context_, hipStreamDestroy, stream_).Ignore();
  }

  Status Copy(Address dst, Address src, uint64_t size) override {
    return HIP_CALL_ON(context_, hipMemcpyAsync, PointerTo(dst), PointerTo(src), size,
                       kCopyByAddresses, stream_);
  }

  Result<bool> CopyPitched(const Transfer& transfer) override {
    if (!TRY(IsOneCommand(transfer))) return false;
    const Shape& shape = transfer.shape;
    const Status status = HIP_CALL_ON(context_, hipMemcpy2DAsync, PointerTo(transfer.dst),
                                      shape.dst_stride, PointerTo(transfer.src), shape.src_stride,
                                      shape.block, shape.count, kCopyByAddresses, stream_);
    if (status.code() == Code::kAborted) return status;
    return status.ok();
  }

  Status Fill(Address dst, uint64_t size, uint8_t value) override {
    return HIP_CALL_ON(context_, hipMemsetD8Async, PointerTo(dst), value, size, stream_);
  }

  Status Run(const Launch& launch) override {
    const Geometry& geometry = launch.geometry;
    std::vector<void*> arguments = launch.arguments.Pointers();
    return HIP_CALL_ON(context_, hipModuleLaunchKernel, FunctionOf(*launch.kernel),
                       geometry.grid[0], geometry.grid[1], geometry.grid[2], geometry.block[0],
                       geometry.block[1], geometry.block[2], geometry.shared_bytes, stream_,
                       arguments.data(), nullptr);
  }

  Result<bool> IsHostMemory(Address address) override {
    int type = 0;
    TRY(HIP_CALL_ON(context_, hipPointerGetAttribute, &type, kPointerMemoryType,
                    PointerTo(address)));
    return type == kHostMemory;
  }

 private:
  // What the GPU cannot take whole, the runtime goes through row by row on the calling thread,
  // however many rows there are.
  Result<bool> IsOneCommand(const Transfer& transfer) {
    const Shape& shape = transfer.shape;
    if (std::max(shape.dst_stride, shape.src_stride) >= max_pitch_) return false;
    const bool to_host = TRY(IsHostMemory(transfer.dst));
    const bool from_host = TRY(IsHostMemory(transfer.src));
    if (to_host == from_host) return !to_host;
    return (shape.dst_stride | shape.src_stride) % kEnginePitchMultiple == 0;
  }

  // Other processes read what the work wrote as soon as the event has happened.
  Result<Event> CreateEvent() override {
    EventHandle event = nullptr;
    TRY(HIP_CALL_ON(context_, hipEventCreateWithFlags, &event,
                    kEventBlocking | kEventUntimed | kEventReleasesToSystem));
    return event;
  }

  Status Record(Event event) override {
    return HIP_CALL_ON(context_, hipEventRecord, static_cast<EventHandle>(event), stream_);
  }

  Result<bool> HasHappened(Event event) override {
    const Runtime& runtime = context_.runtime();
    const Error error = runtime.hipEventQuery(static_cast<EventHandle>(event));
    if (error != kNotReady) TRY(runtime.Check(error, "hipEventQuery"));
    return error == kSuccess;
  }

  Status WaitFor(Event event) override {
    return HIP_CALL_ON(context_, hipEventSynchronize, static_cast<EventHandle>(event));
  }

  Status DestroyEvent(Event event) override {
    return HIP_CALL_ON(context_, hipEventDestroy, static_cast<EventHandle>(event));
  }

  Status Synchronize() override { return HIP_CALL_ON(context_, hipStreamSynchronize, stream_); }

  const Context& context_;
  StreamHandle stream_;
  uint64_t max_pitch_;
};

}  // namespace

Result<std::unique_ptr<NativeStream>> CreateNativeStream(const Context& context) {
  const int max_pitch = TRY(Attribute(context.runtime(), context.ordinal(), kMaxPitch));
  StreamHandle stream = nullptr;
  TRY(HIP_CALL_ON(context, hipStreamCreateWithFlags, &stream, kStreamNonBlocking));
  return std::make_unique<HipStream>(context, stream, max_pitch);
}

}  // namespace acceld::backend::hip
