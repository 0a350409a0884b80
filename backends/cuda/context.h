// A GPU as this process sees it, and its primary context.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "backends/cuda/driver.h"

namespace acceld::backend::cuda {

struct Gpu {
  CUdevice handle;
  int ordinal;
  std::string uuid;  // "GPU-...", as nvidia-smi prints it.

  // Of the memory that acceld allocates: on the GPU, and shareable as a descriptor.
  CUmemAllocationProp MemoryProperties() const;
};

// Those that CUDA_VISIBLE_DEVICES lets this process see.
Result<std::vector<Gpu>> VisibleGpus(const Driver& driver);

// What sizes of allocations are multiples of. Fails with kUnimplemented if the GPU cannot share
// memory between processes.
Result<uint64_t> Granularity(const Driver& driver, const Gpu& gpu);

// The primary context, which is also the one that the CUDA runtime and PyTorch use.
class Context {
 public:
  // Fails with kNotFound if this process cannot see the GPU.
  static Result<std::shared_ptr<const Context>> Retain(const Driver& driver, std::string_view uuid);
  Context(const Context&) = delete;
  ~Context();

  // Runs `body`, which returns a Status or a Result, with this context current on the thread.
  template <typename Body>
  auto With(const Body& body) const -> decltype(body()) {
    TRY(CUDA_CALL(driver_, cuCtxPushCurrent, handle_));
    const Popper popper{driver_};
    return body();
  }

  const Driver& driver() const { return driver_; }
  CUcontext handle() const { return handle_; }
  const Gpu& gpu() const { return gpu_; }
  uint64_t granularity() const { return granularity_; }

 private:
  struct Popper {
    const Driver& driver;
    ~Popper() {
      CUcontext popped = nullptr;
      driver.cuCtxPopCurrent(&popped);
    }
  };

  Context(const Driver& driver, Gpu gpu, uint64_t granularity, CUcontext handle)
      : driver_(driver), gpu_(std::move(gpu)), granularity_(granularity), handle_(handle) {}

  Driver driver_;
  Gpu gpu_;
  uint64_t granularity_;
  CUcontext handle_;
};

}  // namespace acceld::backend::cuda

// CUDA_CALL with a Context current.
#define CUDA_CALL_IN(context, name, ...) \
  (context).With(                        \
      [&] { return (context).driver().Check((context).driver().name(__VA_ARGS__), #name); })
