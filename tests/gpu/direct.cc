#include "tests/gpu/direct.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

namespace acceld::gpu {

namespace cuda = backend::cuda;

Bytes Pattern(uint64_t size, uint64_t seed) {
  Bytes bytes(size);
  std::mt19937_64 random(seed);
  for (uint64_t at = 0; at < size; at += sizeof(uint64_t)) {
    const uint64_t word = random();
    std::memcpy(&bytes[at], &word, std::min<uint64_t>(sizeof word, size - at));
  }
  return bytes;
}

Direct::Direct(const std::string& uuid) : Driver(OrThrow(Driver::Open())) {
  OrThrow(ResolveMore());
  context_ = OrThrow(cuda::Context::Retain(
      *this, uuid.empty() ? OrThrow(cuda::VisibleGpus(*this)).at(0).uuid : uuid));
  CUDA_MUST(*this, cuCtxPushCurrent, context_->handle());
  CUDA_MUST(*this, cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
}

Direct::~Direct() {
  cuStreamSynchronize(stream_);
  cuStreamDestroy(stream_);
  CUcontext popped = nullptr;
  cuCtxPopCurrent(&popped);
}

Status Direct::ResolveMore() {
  const Driver& driver = *this;
  ACCELD_CUDA_DIRECT_SYMBOLS(ACCELD_CUDA_RESOLVE)
  return {};
}

std::string Direct::name() const {
  std::array<char, 256> text{};
  CUDA_MUST(*this, cuDeviceGetName, text.data(), text.size() - 1, context_->gpu().handle);
  return text.data();
}

int Direct::Attribute(CUdevice_attribute attribute) const {
  return OrThrow(cuda::Attribute(*this, context_->gpu(), attribute));
}

uint64_t Direct::UsedBytes() const {
  size_t free = 0;
  size_t total = 0;
  CUDA_MUST(*this, cuMemGetInfo, &free, &total);
  return total - free;
}

std::shared_ptr<std::byte> Direct::AllocateOnDevice(uint64_t size) const {
  CUdeviceptr address = 0;
  CUDA_MUST(*this, cuMemAlloc, &address, size);
  return {reinterpret_cast<std::byte*>(address),
          [this](std::byte* data) { cuMemFree(AddressOf(data)); }};
}

std::shared_ptr<std::byte> Direct::AllocatePinned(uint64_t size) const {
  void* host = nullptr;
  CUDA_MUST(*this, cuMemHostAlloc, &host, size, 0);
  return {static_cast<std::byte*>(host), [this](std::byte* data) { cuMemFreeHost(data); }};
}

void Direct::Write(void* dst, std::span<const std::byte> bytes) const {
  Copy(dst, bytes.data(), bytes.size());
  Synchronize();
}

Bytes Direct::Read(const void* src, uint64_t size) const {
  Bytes bytes(size);
  Copy(bytes.data(), src, size);
  Synchronize();
  return bytes;
}

}  // namespace acceld::gpu
