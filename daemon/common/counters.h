// A worker's totals, in a page that it writes and the broker reads, so counting costs no message.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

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

struct DeviceCounters {
  Counter copied_bytes;
  Counter filled_bytes;
};

// By the destination's DeviceIndex.
using WorkerCounters = std::array<DeviceCounters, limits::kDevices>;

}  // namespace acceld
