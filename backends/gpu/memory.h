// Device memory that processes share: an allocation behind a descriptor, and mappings of it.
#pragma once

#include <cstdint>
#include <memory>

#include "backends/backend.h"
#include "backends/gpu/context.h"
#include "proto/posix/fd.h"

namespace acceld::backend::gpu {

// One reference to physical memory. Mappings and descriptors hold references of their own.
class Allocation {
 public:
  // Room for `size` bytes, more than 0, with whatever was there before.
  static Result<Allocation> Create(const Context& context, uint64_t size);
  // Does not take the descriptor.
  static Result<Allocation> Import(const Context& context, int fd);

  Allocation(Allocation&& other) noexcept
      : context_(std::exchange(other.context_, nullptr)), handle_(other.handle_) {}
  ~Allocation();

  Result<posix::Fd> Export() const;

  Handle handle() const { return handle_; }

 private:
  Allocation(const Context& context, Handle handle) : context_(&context), handle_(handle) {}

  const Context* context_;
  Handle handle_;
};

// An allocation in this process's address space. Its context must outlive it.
class DeviceMemory final : public Memory {
 public:
  // Maps an allocation made for `size` bytes, and opens it to its own GPU.
  static Result<std::unique_ptr<DeviceMemory>> Map(const Context& context,
                                                   const Allocation& allocation, uint64_t size,
                                                   bool writable);
  // The same from a descriptor, which is not looked at if `size` is 0.
  static Result<std::unique_ptr<DeviceMemory>> Import(const Context& context, int fd, uint64_t size,
                                                      bool writable);
  DeviceMemory(const DeviceMemory&) = delete;
  ~DeviceMemory() override;

  // Lets another context's GPU use the same addresses, until they are unmapped.
  Status OpenTo(const Context& user) const;

  // Holds its descriptor, for a vendor whose GPUs each import for themselves.
  void Keep(posix::Fd fd) { kept_ = std::move(fd); }
  const posix::Fd& kept() const { return kept_; }

  bool on_host() const override { return false; }
  const Context& context() const { return context_; }
  // The size with the padding that allocation adds.
  uint64_t extent() const;

 private:
  DeviceMemory(const Context& context, Address address, uint64_t size, bool writable)
      : Memory(address, size, writable), context_(context) {}

  const Context& context_;
  bool mapped_ = false;
  posix::Fd kept_;
};

}  // namespace acceld::backend::gpu
