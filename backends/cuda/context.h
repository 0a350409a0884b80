// A GPU as this process sees it, and its primary context.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "backends/cuda/driver.h"
#include "backends/gpu/context.h"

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

Result<int> Attribute(const Driver& driver, const Gpu& gpu, CUdevice_attribute which);

Result<bool> HasPeerAccess(const Driver& driver, const Gpu& user, const Gpu& owner);

// What sizes of allocations are multiples of. Fails with kUnimplemented if the GPU cannot share
// memory between processes.
Result<uint64_t> Granularity(const Driver& driver, const Gpu& gpu);

// The primary context, which is also the one that the CUDA runtime and PyTorch use.
class Context final : public gpu::Context {
 public:
  // Fails with kNotFound if this process cannot see the GPU.
  static Result<std::shared_ptr<const Context>> Retain(const Driver& driver, std::string_view uuid);
  ~Context() override;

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

  Result<gpu::Handle> Create(uint64_t extent) const override;
  Result<gpu::Handle> Import(int fd) const override;
  Result<int> Export(gpu::Handle handle) const override;
  Status Release(gpu::Handle handle) const override;
  Result<Address> Reserve(uint64_t extent) const override;
  Status Free(Address address, uint64_t extent) const override;
  Status Map(Address address, uint64_t extent, gpu::Handle handle) const override;
  Status Unmap(Address address, uint64_t extent) const override;
  Status Grant(Address address, uint64_t extent, bool writable) const override;
  Result<bool> Reaches(const gpu::Context& owner) const override;
  Status Pin(void* host, uint64_t size, bool writable) const override;
  Status Unpin(void* host) const override;
  Result<Address> AddressOfPinned(void* host) const override;
  Status Synchronize() const override;
  Result<gpu::Extent> ExtentOf(Address address) const override;
  Result<gpu::IpcHandle> Share(Address base) const override;
  Result<Address> OpenShared(const gpu::IpcHandle& handle) const override;
  Status CloseShared(Address base) const override;
  Result<bool> IsCapturing(void* stream) const override;
  Status WaitForWord(void* stream, Address word, uint64_t value) const override;
  Status WriteWord(void* stream, Address word, uint64_t value) const override;
  Status CheckAlive() const override;

 private:
  struct Popper {
    const Driver& driver;
    ~Popper() {
      CUcontext popped = nullptr;
      driver.cuCtxPopCurrent(&popped);
    }
  };

  Context(const Driver& driver, Gpu gpu, uint64_t granularity, CUcontext handle)
      : gpu::Context(gpu.ordinal, gpu.uuid, granularity),
        driver_(driver),
        gpu_(std::move(gpu)),
        handle_(handle) {}

  Driver driver_;
  Gpu gpu_;
  CUcontext handle_;
};

}  // namespace acceld::backend::cuda

// CUDA_CALL with a Context current.
#define CUDA_CALL_IN(context, name, ...) \
  (context).With(                        \
      [&] { return (context).driver().Check((context).driver().name(__VA_ARGS__), #name); })
