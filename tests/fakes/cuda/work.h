// What calls that take a stream have in common with the nodes of graphs. All of it throws Breach.
#pragma once

#include <optional>

#include "tests/fakes/cuda/state.h"

namespace acceld::fake::cuda {

std::shared_ptr<Engine> EngineOf(CUstream handle);

// For the current context's device.
Operand Resolve(CUdeviceptr address, uint64_t size, Access needed);
Copy Resolve(CUdeviceptr dst, CUdeviceptr src, const Shape& shape);
// Nothing if the driver exercises its right to refuse the pitches.
std::optional<Copy> ResolvePitched(CUdeviceptr dst, CUdeviceptr src, const Shape& shape);

struct Launch {
  CUfunction function;
  Geometry geometry;
  std::vector<std::vector<std::byte>> arguments{};

  // With the memory that is at the arguments' addresses now.
  KernelCall Call() const;
};

// Nothing if the kernel demands another block, which a caller cannot know.
std::optional<Launch> CheckLaunch(const CUDA_KERNEL_NODE_PARAMS& parameters);

}  // namespace acceld::fake::cuda
