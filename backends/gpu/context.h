// One GPU of a driver that manages virtual memory as CUDA and HIP do, open in this process. A
// vendor supplies these calls, each one of its driver's, and the rest of this folder composes them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "backends/work.h"
#include "proto/base/result.h"

namespace acceld::backend::gpu {

// The driver's reference to physical memory.
using Handle = uint64_t;

// The driver's name, in any process, for memory from its plain allocator.
using IpcHandle = std::array<char, 64>;

// One allocation.
struct Extent {
  Address base;
  uint64_t size;
  int ordinal;  // Of its GPU.
};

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

  // Of the device memory that `address` lies in.
  virtual Result<Extent> ExtentOf(Address address) const = 0;
  virtual Result<IpcHandle> Share(Address base) const = 0;
  // Of another process. It may be opened again before it is closed.
  virtual Result<Address> OpenShared(const IpcHandle& handle) const = 0;
  virtual Status CloseShared(Address base) const = 0;

  // For a client's own stream, and 64 bits of pinned memory. The wait is for at least `value`.
  virtual Result<bool> IsCapturing(void* stream) const = 0;
  virtual Status WaitForWord(void* stream, Address word, uint64_t value) const = 0;
  virtual Status WriteWord(void* stream, Address word, uint64_t value) const = 0;
  // Fails after a fault. It waits for no work, and disturbs no other thread's capture.
  virtual Status CheckAlive() const = 0;

 protected:
  Context(int ordinal, std::string uuid, uint64_t granularity)
      : ordinal_(ordinal), uuid_(std::move(uuid)), granularity_(granularity) {}

 private:
  int ordinal_;
  std::string uuid_;
  uint64_t granularity_;
};

}  // namespace acceld::backend::gpu
