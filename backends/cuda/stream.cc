#include "backends/cuda/stream.h"

#include <algorithm>

#include "backends/cuda/errors.h"
#include "backends/cuda/graph.h"
#include "backends/cuda/kernel.h"
#include "backends/gpu/event_stream.h"

namespace acceld::backend::cuda {
namespace {

class CudaStream final : public gpu::EventStream {
 public:
  CudaStream(const Context& context, CUstream stream, uint64_t max_pitch)
      : EventStream(AwaitedQuery::kAnswers),
        context_(context),
        driver_(context.driver()),
        stream_(stream),
        max_pitch_(max_pitch) {}
  CudaStream(const CudaStream&) = delete;

  ~CudaStream() override {
    Drain();
    CUDA_CALL_IN(context_, cuStreamDestroy, stream_).Ignore();
  }

  Status Copy(Address dst, Address src, uint64_t size) override {
    return CUDA_CALL_IN(context_, cuMemcpyAsync, dst, src, size, stream_);
  }

  Result<bool> CopyAll(const CopyBatch& batch) override {
    if (!has_batches_) return false;
    return context_.With([&] {
      const CUresult result = Submit(batch);
      has_batches_ = result != CUDA_ERROR_NOT_SUPPORTED;
      return Accepted(result, "cuMemcpyBatchAsync");
    });
  }

  Result<bool> CopyPitched(const Transfer& transfer) override {
    if (std::max(transfer.shape.dst_stride, transfer.shape.src_stride) > max_pitch_) return false;
    CUDA_MEMCPY2D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
    copy.srcDevice = transfer.src;
    copy.srcPitch = transfer.shape.src_stride;
    copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
    copy.dstDevice = transfer.dst;
    copy.dstPitch = transfer.shape.dst_stride;
    copy.WidthInBytes = transfer.shape.block;
    copy.Height = transfer.shape.count;
    // Within a device the driver may refuse any pitch that it did not choose itself.
    return context_.With(
        [&] { return Accepted(driver_.cuMemcpy2DAsync(&copy, stream_), "cuMemcpy2DAsync"); });
  }

  Status Fill(Address dst, uint64_t size, uint8_t value) override {
    return CUDA_CALL_IN(context_, cuMemsetD8Async, dst, value, size, stream_);
  }

  Status Run(const Launch& launch) override {
    return context_.With([&] { return KernelParameters(launch).LaunchIn(driver_, stream_); });
  }

  Status Replay(Graph& graph) override {
    return CUDA_CALL_IN(context_, cuGraphLaunch, static_cast<CudaGraph&>(graph).executable(),
                        stream_);
  }

  Result<bool> IsHostMemory(Address address) override {
    unsigned type = 0;
    TRY(CUDA_CALL_IN(context_, cuPointerGetAttribute, &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                     address));
    return type == CU_MEMORYTYPE_HOST;
  }

 private:
  Result<Event> CreateEvent() override {
    CUevent event = nullptr;
    TRY(CUDA_CALL_IN(context_, cuEventCreate, &event,
                     CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING));
    return event;
  }

  Status Record(Event event) override {
    return CUDA_CALL_IN(context_, cuEventRecord, static_cast<CUevent>(event), stream_);
  }

  Result<bool> HasHappened(Event event) override {
    return context_.With([&]() -> Result<bool> {
      const CUresult result = driver_.cuEventQuery(static_cast<CUevent>(event));
      if (result == CUDA_ERROR_NOT_READY) return false;
      TRY(driver_.Check(result, "cuEventQuery"));
      return true;
    });
  }

  Status WaitFor(Event event) override {
    return CUDA_CALL_IN(context_, cuEventSynchronize, static_cast<CUevent>(event));
  }

  Status DestroyEvent(Event event) override {
    return CUDA_CALL_IN(context_, cuEventDestroy, static_cast<CUevent>(event));
  }

  Status Synchronize() override { return CUDA_CALL_IN(context_, cuStreamSynchronize, stream_); }

  // For a call that plain copies can stand in for: only the loss of the context is a failure.
  Result<bool> Accepted(CUresult result, const char* call) const {
    if (result == CUDA_SUCCESS) return true;
    if (MeaningOf(result).code != Code::kAborted) return false;
    return driver_.Check(result, call);
  }

  CUresult Submit(const CopyBatch& batch) {
    // The driver's prototypes lack const, and spell 64 bits another way.
    static_assert(sizeof(CUdeviceptr) == sizeof(Address));
    auto* dsts = reinterpret_cast<CUdeviceptr*>(const_cast<Address*>(batch.dsts().data()));
    auto* srcs = reinterpret_cast<CUdeviceptr*>(const_cast<Address*>(batch.srcs().data()));
    auto* sizes = const_cast<size_t*>(batch.sizes().data());
    CUmemcpyAttributes attributes{};
    attributes.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
    size_t first = 0;
    if (driver_.copy_batch != nullptr) {
      return driver_.copy_batch(dsts, srcs, sizes, batch.size(), &attributes, &first, 1, stream_);
    }
    if (driver_.copy_batch_12_8 == nullptr) return CUDA_ERROR_NOT_SUPPORTED;
    size_t failed = 0;
    return driver_.copy_batch_12_8(dsts, srcs, sizes, batch.size(), &attributes, &first, 1, &failed,
                                   stream_);
  }

  const Context& context_;
  const Driver& driver_;
  CUstream stream_;
  uint64_t max_pitch_;
  bool has_batches_ = true;
};

}  // namespace

Result<std::unique_ptr<NativeStream>> CreateNativeStream(const Context& context,
                                                         uint64_t max_pitch) {
  CUstream stream = nullptr;
  TRY(CUDA_CALL_IN(context, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
  return std::make_unique<CudaStream>(context, stream, max_pitch);
}

}  // namespace acceld::backend::cuda
