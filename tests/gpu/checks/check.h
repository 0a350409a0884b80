// Checks of what acceld assumes about NVIDIA's driver and its documentation does not promise.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/gpu/direct.h"
#include "tests/support/process.h"

namespace acceld::gpu {

struct Check {
  std::string id;
  std::string claim;
  // Returns a line about what it found, and throws if the claim does not hold. It gets a process of
  // its own that has not used CUDA, so it can fork children that do.
  std::function<std::string()> run;
  bool needs_nvml = false;
};

std::vector<Check> MemoryChecks();
std::vector<Check> FaultChecks();
std::vector<Check> KernelChecks();

}  // namespace acceld::gpu
