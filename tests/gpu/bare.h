// The CUDA backend in this process, with no daemon above it. Failures throw.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "tests/gpu/bare_device.h"
#include "tests/gpu/kernels.h"

namespace acceld::gpu {

// The first GPU with the tests' kernels, a stream, and zeroed host memory that it can address.
struct BareGpu {
  static constexpr uint64_t kHostBytes = 64 * kKiB;

  // The image must outlive the module.
  Result<std::unique_ptr<backend::Module>> Load(std::string_view bytes) const {
    return device.Load({std::as_bytes(std::span(bytes)), -1});
  }
  std::unique_ptr<backend::Kernel> Find(const char* name) const {
    return OrThrow(module->Find(name));
  }

  // These three are of the host memory.
  backend::Address At(uint64_t offset) const { return pinned->address() + offset; }
  Bytes Read(uint64_t offset, uint64_t size) const {
    return {Data(*host) + offset, Data(*host) + offset + size};
  }
  std::atomic_ref<uint32_t> Word(uint64_t offset) const {
    return std::atomic_ref(*reinterpret_cast<uint32_t*>(Data(*host) + offset));
  }

  void Replay(backend::Graph& graph) const {
    OrThrow(stream->Replay(graph));
    Finish(*stream);
  }

  FirstDevice cpu{backend::kHost};
  FirstDevice gpu{backend::kCuda};
  backend::Device& device = *gpu.device;
  std::string image = KernelsImage();
  std::unique_ptr<backend::Module> module = OrThrow(Load(image));
  std::unique_ptr<backend::Memory> host = NewMemory(*cpu.device, kHostBytes);
  std::unique_ptr<backend::Memory> pinned = OrThrow(device.Attach(*host));
  std::unique_ptr<backend::Stream> stream = OrThrow(device.CreateStream());
};

}  // namespace acceld::gpu
