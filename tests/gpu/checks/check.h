// Checks of what acceld assumes about NVIDIA's driver and its documentation does not promise.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/gpu/direct.h"
#include "tests/support/process.h"

namespace acceld::gpu {

struct Check {
  std::string id;
  std::string claim;
  bool needs_kernels;
  // Returns a line about what it found, and throws if the claim does not hold. It gets a process of
  // its own that has not used CUDA, so it can fork children that do.
  std::function<std::string()> run;
};

std::vector<Check> MemoryChecks();
std::vector<Check> FaultChecks();

inline void Expect(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

}  // namespace acceld::gpu
