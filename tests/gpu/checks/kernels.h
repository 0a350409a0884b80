// Kernels that behave and misbehave, compiled by the driver from PTX.
#pragma once

#include <cstdint>

#include "tests/gpu/direct.h"

#define ACCELD_CUDA_KERNEL_SYMBOLS(X) \
  X(cuModuleLoadData, 2000)           \
  X(cuModuleUnload, 2000)             \
  X(cuModuleGetFunction, 2000)        \
  X(cuLaunchKernel, 4000)

namespace acceld::gpu {

class Kernels {
 public:
  explicit Kernels(const Direct& cuda);
  Kernels(const Kernels&) = delete;
  ~Kernels() { cuModuleUnload(module_); }

  // store(uint32_t* address, uint32_t value)
  CUfunction store() const { return Function("store"); }

  // Throws unless a kernel runs and gives its result.
  void ExpectToWork() const;
  // Stores to an address that nothing is mapped at. Throws unless that ends in error 700.
  void Fault() const;
  // Returns once a kernel that never ends is running.
  void StartEndless() const;

 private:
  Status Resolve();
  CUfunction Function(const char* name) const;
  void Launch(CUfunction function, CUdeviceptr address, uint32_t value) const;

  ACCELD_CUDA_KERNEL_SYMBOLS(ACCELD_CUDA_DECLARE)

  const Direct& cuda_;
  CUmodule module_ = nullptr;
  std::shared_ptr<std::byte> word_;  // Pinned.
};

}  // namespace acceld::gpu
