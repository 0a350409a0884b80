#include "backends/cuda/mapping.h"

#include "backends/cuda/memory.h"

namespace acceld::backend::cuda {
namespace {

class CudaMapping final : public DeviceMapping {
 public:
  CudaMapping(std::shared_ptr<const Context> context, std::unique_ptr<DeviceMemory> memory)
      : context_(std::move(context)), memory_(std::move(memory)) {}
  CudaMapping(const CudaMapping&) = delete;

  // The client's kernels may still be using the memory, and cuMemUnmap need not wait for them.
  ~CudaMapping() override { CUDA_CALL_IN(*context_, cuCtxSynchronize).Ignore(); }

  void* data() const override { return reinterpret_cast<void*>(memory_->address()); }
  int ordinal() const override { return context_->gpu().ordinal; }

 private:
  std::shared_ptr<const Context> context_;
  std::unique_ptr<DeviceMemory> memory_;
};

}  // namespace

Result<std::unique_ptr<DeviceMapping>> Map(std::string_view uuid, int fd, uint64_t size,
                                           bool writable) {
  const Driver driver = TRY(Driver::Open());
  auto context = TRY(Context::Retain(driver, uuid));
  auto memory = TRY(DeviceMemory::Import(*context, fd, size, writable));
  return std::make_unique<CudaMapping>(std::move(context), std::move(memory));
}

}  // namespace acceld::backend::cuda
