// A worker's totals, in a page that it writes and the broker reads, so counting costs no message.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "proto/base/ids.h"
#include "proto/base/limits.h"

namespace acceld {

// For one writer, which needs no locked instruction.
class Counter {
 public:
  void Add(uint64_t amount) { value_.store(value() + amount, std::memory_order_relaxed); }
  uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_;
};

// How bytes came to a device.
enum class Path : uint8_t {
  kFill,
  kDirect,  // Copied within one device, or to or from the host.
  kPeer,    // Copied straight from another accelerator.
  kStaged,  // Copied from another device through scratch memory.
};

struct DeviceCounters {
  void Count(Path path, uint64_t amount) { bytes[static_cast<size_t>(path)].Add(amount); }
  uint64_t Total(Path path) const { return bytes[static_cast<size_t>(path)].value(); }

  std::array<Counter, 4> bytes;
};

struct WorkerCounters {
  // By the destination's DeviceIndex.
  std::array<DeviceCounters, limits::kDevices> devices;
  // Of batches of work with kernels in them. While the two differ, a driver call may rightly wait.
  Counter kernels_begun;
  Counter kernels_ended;

  DeviceCounters& operator[](DeviceIndex device) { return devices[Raw(device)]; }
};

}  // namespace acceld
