// Any vendor's backend in this process, with no daemon above it. Failures throw.
#pragma once

#include <memory>

#include "backends/registry.h"
#include "backends/vendors.h"
#include "tests/gpu/or_throw.h"

namespace acceld::gpu {

inline std::unique_ptr<backend::Memory> NewMemory(backend::Device& device, uint64_t size) {
  return OrThrow(device.Import(OrThrow(device.Allocate(size)).get(), size, true));
}

inline std::byte* Data(const backend::Memory& host) {
  return reinterpret_cast<std::byte*>(host.address());
}

inline void Finish(backend::Stream& stream) {
  const uint64_t mark = OrThrow(stream.Mark());
  for (backend::Progress progress{}; progress.reached < mark;) {
    progress = OrThrow(stream.Poll());
    if (!progress.worked) stream.Await(mark);
  }
}

template <typename... Values>
backend::Launch LaunchOf(const std::unique_ptr<backend::Kernel>& kernel, const Geometry& geometry,
                         const Values&... values) {
  OrThrow(kernel->Check(geometry));
  backend::Launch launch{kernel.get(), geometry};
  (launch.arguments.Add(std::as_bytes(std::span(&values, 1))), ...);
  return launch;
}

// A vendor's first device, open.
struct FirstDevice {
  explicit FirstDevice(std::string_view vendor)
      : backend(OrThrow(backend::Load(vendor, {}))),
        device(OrThrow(backend->Open(OrThrow(backend->Enumerate()).at(0).uuid))) {}

  std::unique_ptr<backend::Backend> backend;
  std::unique_ptr<backend::Device> device;
};

}  // namespace acceld::gpu
