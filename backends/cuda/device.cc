#include "backends/cuda/device.h"

#include "backends/cuda/stream.h"
#include "backends/gpu/device.h"

namespace acceld::backend::cuda {
namespace {

class CudaDevice final : public gpu::Device {
 public:
  CudaDevice(const std::shared_ptr<const Context>& context, gpu::Pins& pins)
      : gpu::Device(context, pins), context_(*context) {}

 private:
  Result<std::unique_ptr<NativeStream>> OpenStream() override {
    return CreateNativeStream(context_);
  }

  const Context& context_;
};

}  // namespace

std::unique_ptr<Device> MakeDevice(const std::shared_ptr<const Context>& context, gpu::Pins& pins) {
  return std::make_unique<CudaDevice>(context, pins);
}

}  // namespace acceld::backend::cuda
