// One GPU of a driver that manages virtual memory as CUDA and HIP do, open in this process. A
// vendor supplies these calls, each one of its driver's, and the rest of this folder composes them.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "backends/work.h"
#include "proto/base/result.h"

namespace acceld::backend::gpu {

// The driver's reference to physical memory.
using Handle = uint64_t;

// Its calls may block, are safe from any thread, and leave the thread's current device as it was.
// An `extent` is a multiple of the granularity, and not 0.
class Context {
 public:
  Context(const Context&) = delete;
  virtual ~Context() = default;

  // The vendor's number for the GPU in this process.
  int ordinal() const { return ordinal_; }
  const std::string& uuid() const { return uuid_; }
  uint64_t granularity() const { return granularity_; }

  // Memory on this GPU that can be exported, holding whatever was there before.
  virtual Result<Handle> Create(uint64_t extent) const = 0;
  // Does not take the descriptor, which stays open until access has been granted.
  virtual Result<Handle> Import(int fd) const = 0;
  // A new descriptor.
  virtual Result<int> Export(Handle handle) const = 0;
  virtual Status Release(Handle handle) const = 0;

  virtual Result<Address> Reserve(uint64_t extent) const = 0;
  virtual Status Free(Address address, uint64_t extent) const = 0;
  virtual Status Map(Address address, uint64_t extent, Handle handle) const = 0;
  virtual Status Unmap(Address address, uint64_t extent) const = 0;
  // Lets this GPU use a whole mapping, its own or a peer's.
  virtual Status Grant(Address address, uint64_t extent, bool writable) const = 0;
  // `owner` is another GPU of the same vendor.
  virtual Result<bool> Reaches(const Context& owner) const = 0;

  // For all of the vendor's GPUs.
  virtual Status Pin(void* host, uint64_t size, bool writable) const = 0;
  virtual Status Unpin(void* host) const = 0;
  virtual Result<Address> AddressOfPinned(void* host) const = 0;

  // Waits for all of this process's work on the GPU.
  virtual Status Synchronize() const = 0;

 protected:
  Context(int ordinal, std::string uuid, uint64_t granularity)
      : ordinal_(ordinal), uuid_(std::move(uuid)), granularity_(granularity) {}

 private:
  int ordinal_;
  std::string uuid_;
  uint64_t granularity_;
};

}  // namespace acceld::backend::gpu
