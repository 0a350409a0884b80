// CUDA used directly, as an application beside acceld would: for tests, checks and the benchmarks'
// peers. Failures throw.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "backends/cuda/context.h"
#include "proto/base/sizes.h"
#include "tests/gpu/or_throw.h"

#define ACCELD_CUDA_DIRECT_SYMBOLS(X) \
  X(cuCtxGetCurrent, 4000)            \
  X(cuMemGetInfo, 3020)               \
  X(cuMemAlloc, 3020)                 \
  X(cuMemFree, 3020)                  \
  X(cuMemHostAlloc, 2020)             \
  X(cuMemFreeHost, 2000)

// Makes a driver call, and throws if it fails.
#define CUDA_MUST(driver, name, ...) \
  ::acceld::gpu::OrThrow((driver).Check((driver).name(__VA_ARGS__), #name))

namespace acceld::gpu {

using Bytes = std::vector<std::byte>;

// What the fake driver calls its devices.
inline constexpr std::string_view kFakeName = "Fake CUDA device";

inline void Expect(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

inline CUdeviceptr AddressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// Bytes that differ from seed to seed and have no period.
Bytes Pattern(uint64_t size, uint64_t seed);

// The driver, with one GPU's primary context current on this thread, and a stream. A process that
// has made one cannot fork children that use CUDA.
class Direct : public backend::cuda::Driver {
 public:
  // With no UUID, the first GPU that this process sees.
  explicit Direct(const std::string& uuid = "");
  Direct(const Direct&) = delete;
  ~Direct();

  ACCELD_CUDA_DIRECT_SYMBOLS(ACCELD_CUDA_DECLARE)

  const backend::cuda::Context& context() const { return *context_; }
  CUstream stream() const { return stream_; }
  std::string name() const;
  bool is_fake() const { return name() == kFakeName; }
  int Attribute(CUdevice_attribute attribute) const;
  // By all processes.
  uint64_t UsedBytes() const;

  // Freed when the last copy is destroyed, which must be before this is.
  std::shared_ptr<std::byte> AllocateOnDevice(uint64_t size) const;
  std::shared_ptr<std::byte> AllocatePinned(uint64_t size) const;

  // Asynchronous, between any kinds of memory.
  void Copy(void* dst, const void* src, uint64_t size) const {
    CUDA_MUST(*this, cuMemcpyAsync, AddressOf(dst), AddressOf(src), size, stream_);
  }
  void Synchronize() const { CUDA_MUST(*this, cuStreamSynchronize, stream_); }

  // These two return when they are done.
  void Write(void* dst, std::span<const std::byte> bytes) const;
  Bytes Read(const void* src, uint64_t size) const;

 private:
  Status ResolveMore();

  std::shared_ptr<const backend::cuda::Context> context_;
  CUstream stream_ = nullptr;
};

}  // namespace acceld::gpu
