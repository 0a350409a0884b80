// A vendor's GPUs as Backend::Enumerate lists them.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "backends/backend.h"

namespace acceld::backend::gpu {

// Of memory that moves a word on both edges of its clock, in bytes a second.
inline uint64_t Bandwidth(int kilohertz, int bus_bits) {
  return uint64_t{2000} * kilohertz * bus_bits / 8;
}

// A GPU that cannot share memory keeps its number, and says so when it is opened.
inline Result<uint64_t> ListedGranularity(const Result<uint64_t>& granularity) {
  return granularity.status().code() == Code::kUnimplemented ? uint64_t{1} : granularity;
}

// Takes the GPUs in the driver's order, which may put the fastest first, and returns them with
// their peers in the order of the bus, as the vendors' own tools list them. `reaches` takes two
// ordinals.
Result<std::vector<DeviceInfo>> Survey(
    std::vector<DeviceInfo> gpus, const std::function<Result<bool>(int user, int owner)>& reaches);

}  // namespace acceld::backend::gpu
