// What a client has made with a vendor's own API: its numbers for devices, its allocations and its
// streams. Part of libacceld.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "proto/base/result.h"
#include "proto/posix/fd.h"

namespace acceld::backend {

// How a worker reaches a range of a client's allocation: by a descriptor whose memory starts with
// the range, for Device::Import, or else by what Device::ImportNative takes.
struct SharedRange {
  posix::Fd fd;
  std::string handle;
  uint64_t offset = 0;
};

// Ties one of the client's streams to the CPU, through memory that no other process has. Its steps
// have rising numbers, from 1. Hold and Mark are called by one thread at a time, and the rest by
// one other thread at a time. Those, and the destructor, never wait for the device, and do not use
// the stream, which may be gone. It is destroyed once every mark is reached or the device is lost.
class StreamLink {
 public:
  virtual ~StreamLink() = default;

  // Appends a step that keeps later work back until it is released. A mark always follows.
  virtual Status Hold(uint64_t step) = 0;
  // Appends a step that is reached once earlier work is complete and visible to other processes.
  virtual Status Mark(uint64_t step) = 0;

  // Releases the holds up to `step`, all of which have been appended.
  virtual void Release(uint64_t step) = 0;
  // The latest mark that has been reached, or 0. It is polled.
  virtual uint64_t Reached() = 0;
  // Fails if the device is lost to this process, so that no more marks will be reached. It is
  // called seldom, by any thread, and may take the driver's locks.
  virtual Status CheckAlive() = 0;
};

// An accelerator, through the driver in this process. Its calls may block, and leave the thread's
// current context as it was. What it makes outlives it.
class NativeDevice {
 public:
  virtual ~NativeDevice() = default;

  // Fails unless the range, which is not empty, lies within one allocation on this device.
  virtual Result<SharedRange> Share(const void* pointer, uint64_t size) = 0;

  // `stream` is a CUstream, a hipStream_t or a ze_command_list_handle_t of this device.
  virtual Result<std::unique_ptr<StreamLink>> Link(void* stream) = 0;
};

// `context` is the client's ze_context_handle_t, and null for other vendors. Both load the driver.
Result<std::unique_ptr<NativeDevice>> OpenNative(std::string_view vendor, std::string_view uuid,
                                                 void* context);
// Of the devices that this process sees, by the vendor's ordinal.
Result<std::vector<std::string>> VisibleUuids(std::string_view vendor);

// For a vendor's VisibleUuids.
template <typename Gpu>
std::vector<std::string> UuidsOf(const std::vector<Gpu>& gpus) {
  std::vector<std::string> uuids;
  uuids.reserve(gpus.size());
  for (const Gpu& gpu : gpus) uuids.push_back(gpu.uuid);
  return uuids;
}

}  // namespace acceld::backend
