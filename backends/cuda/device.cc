#include "backends/cuda/device.h"

#include "backends/cuda/graph.h"
#include "backends/cuda/module.h"
#include "backends/cuda/stream.h"
#include "backends/gpu/device.h"

namespace acceld::backend::cuda {
namespace {

class CudaDevice final : public gpu::Device {
 public:
  CudaDevice(const std::shared_ptr<const Context>& context, Pins& pins, uint64_t max_pitch)
      : gpu::Device(context), context_(*context), pins_(pins), max_pitch_(max_pitch) {}

  Result<std::unique_ptr<Module>> Load(const Image& image) override {
    return LoadModule(context_, image);
  }

  bool Admits(const Work& work) const override {
    return CudaGraph::Admits(work, piece_bytes(), max_pitch_);
  }

  GraphLimits graph_limits() const override {
    return {.steps = CudaGraph::kMaxSteps, .updates_strided_copies = false};
  }

  Result<std::unique_ptr<Graph>> Build(std::span<const Step> steps) override {
    return TRY(CudaGraph::Build(context_, steps));
  }

 private:
  Result<std::unique_ptr<Memory>> AttachHost(const Memory& host) override {
    return pins_.Pin(context(), host);
  }

  Result<std::unique_ptr<NativeStream>> OpenStream() override {
    return CreateNativeStream(context_, max_pitch_);
  }

  const Context& context_;
  Pins& pins_;
  uint64_t max_pitch_;
};

}  // namespace

Result<std::unique_ptr<Device>> MakeDevice(const std::shared_ptr<const Context>& context,
                                           Pins& pins) {
  const int max_pitch =
      TRY(Attribute(context->driver(), context->gpu(), CU_DEVICE_ATTRIBUTE_MAX_PITCH));
  return std::make_unique<CudaDevice>(context, pins, max_pitch);
}

}  // namespace acceld::backend::cuda
