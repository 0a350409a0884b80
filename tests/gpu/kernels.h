// The kernels of tests/kernels/cuda.cu, loaded and launched directly. Failures throw.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "tests/gpu/direct.h"

namespace acceld::gpu {

// A file that the build makes of them: "cuda.module", "cuda.fatbin" or "cuda.sm_90.cubin".
std::string KernelsPath(const std::string& file = "cuda.module");
std::string KernelsImage(const std::string& file = "cuda.module");

// What the kernel `mix` does.
void Mix(Bytes& dst, const Bytes& src, uint32_t salt);

class Kernels {
 public:
  explicit Kernels(const Direct& cuda);
  Kernels(const Kernels&) = delete;
  ~Kernels() { cuda_.cuModuleUnload(module_); }

  CUfunction Function(const char* name) const;

  // One block, in the stream of the Direct.
  template <typename... Arguments>
  void Launch(CUfunction function, unsigned threads, Arguments... arguments) const {
    std::array<void*, sizeof...(Arguments)> pointers = {&arguments...};
    CUDA_MUST(cuda_, cuLaunchKernel, function, 1, 1, 1, threads, 1, 1, 0, cuda_.stream(),
              pointers.data(), nullptr);
  }

  // Throws unless a kernel runs and gives its result.
  void ExpectToWork() const;
  // Stores to an address that nothing is mapped at. Throws unless that ends in error 700.
  void Fault() const;
  // Returns once a kernel that never ends is running.
  void StartEndless() const;

 private:
  void Meet(size_t other) const;

  const Direct& cuda_;
  CUmodule module_ = nullptr;
  std::shared_ptr<std::byte> words_;  // Two, pinned.
};

}  // namespace acceld::gpu
