// Reads the kernels out of a SPIR-V module. The driver tells only how many parameters a kernel has,
// and its compiler may end the process over a module that is cut short.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "proto/base/geometry.h"
#include "proto/base/result.h"

namespace acceld::backend::ze {

struct Prototype {
  // Those that a launch supplies, which are all but the next one.
  std::vector<Parameter> parameters;
  // The place among all parameters of a pointer to local memory, which gets the shared bytes.
  std::optional<uint32_t> local;
};

// By name. A failure says why that kernel cannot be launched.
using Prototypes = std::map<std::string, Result<Prototype>>;

// Fails with kInvalidArgument unless `image` is a whole module of 64-bit OpenCL kernels. What is
// inside its functions is for the driver to judge.
Result<Prototypes> ReadSpirv(std::span<const std::byte> image);

}  // namespace acceld::backend::ze
