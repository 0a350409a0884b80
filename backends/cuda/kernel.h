// A function of a module: what it takes, how it may be launched, and a launch as the driver takes
// it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "backends/cuda/context.h"
#include "backends/launch_limits.h"
#include "backends/work.h"

namespace acceld::backend::cuda {

class CudaKernel final : public Kernel {
 public:
  // Finishes loading the function, and asks the driver all that Check needs. The context is
  // current.
  static Result<std::unique_ptr<CudaKernel>> Prepare(const Context& context, CUfunction function);

  const Signature& signature() const override { return signature_; }
  Status Check(const Geometry& geometry) const override;

  CUfunction function() const { return function_; }

 private:
  explicit CudaKernel(CUfunction function) : function_(function) {}

  CUfunction function_;
  Signature signature_;
  LaunchLimits limits_{};
  std::array<uint32_t, 3> cluster_{};  // In blocks, or 0 where it was compiled with none.
};

// It points into the launch, whose kernel is a CudaKernel.
class KernelParameters {
 public:
  explicit KernelParameters(const Launch& launch);
  KernelParameters(const KernelParameters&) = delete;

  const CUDA_KERNEL_NODE_PARAMS* get() const { return &parameters_; }

  // The context is current.
  Status LaunchIn(const Driver& driver, CUstream stream) const;

 private:
  std::vector<void*> arguments_;
  CUDA_KERNEL_NODE_PARAMS parameters_{};
};

}  // namespace acceld::backend::cuda
