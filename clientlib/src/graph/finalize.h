// From a graph to an executable: choosing devices and kernels, and describing it to the worker.
#pragma once

#include <memory>
#include <span>

#include "clientlib/src/graph/executable.h"

namespace acceld::client {

// Where nodes go, if not to the devices that they name.
struct Placement {
  std::span<const acceld_device_pair> map{};
  const char* only = nullptr;  // One device for all.
};

Result<std::unique_ptr<Executable>> Finalize(const Graph& graph, const Placement& placement);

}  // namespace acceld::client
