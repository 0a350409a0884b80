// A context's memory: the GPU's own, which processes share as dma-bufs, and the host's.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "backends/level_zero/context.h"
#include "proto/base/sizes.h"
#include "proto/posix/fd.h"

namespace acceld::backend::ze {

// The page of a GPU's own memory.
inline constexpr uint64_t kGranularity = 64 * kKiB;

struct Freer {
  void operator()(void* pointer) const { context->driver().zeMemFree(context->handle(), pointer); }
  const Context* context = nullptr;
};

// A context's hold on memory. Descriptors and other imports have holds of their own.
using Allocation = std::unique_ptr<void, Freer>;

// Tells an allocation from every other that the process has had.
struct Identity {
  uint64_t id;
  ze_memory_type_t type;
  ze_device_handle_t device;

  bool operator==(const Identity&) const = default;
};

// Nothing if the driver knows of no allocation that holds that byte.
Result<std::optional<Identity>> Identify(const Context& context, const void* pointer);

// These two take the start of an allocation. The descriptor keeps its memory alive.
Status CheckHolds(const Context& context, const void* start, uint64_t size);
Result<posix::Fd> DescriptorOf(const Context& context, const void* start);

// Safe from any thread. Its context must outlive it and what it makes. Sizes are more than 0.
class Allocator {
 public:
  // Makes and frees one small allocation.
  static Result<Allocator> Create(const Context& context);

  // Room for `size` bytes, with whatever was there before, that can have a descriptor.
  Result<Allocation> Allocate(uint64_t size) const;

  // Does not take the descriptor, which may be of a peer's memory, too small, or no dma-buf at all.
  Result<Allocation> Import(int fd, uint64_t size) const;

  // `extension` is a descriptor for the pNext chain.
  Result<Allocation> AllocateHost(uint64_t size, const void* extension = nullptr,
                                  ze_host_mem_alloc_flags_t flags = 0) const;

 private:
  explicit Allocator(const Context& context) : context_(&context) {}

  Result<void*> AllocateWith(const void* extension, uint64_t size) const;
  Result<void*> ImportRaw(int fd, uint64_t size) const;

  const Context* context_;
  bool import_closes_ = false;
};

}  // namespace acceld::backend::ze
