// The heat example's kernel for CUDA: one step for the cells inside a strip's rim.
#include <cstdint>

extern "C" __global__ void diffuse(float* next, const float* now, uint32_t width) {
  const uint32_t column = 1 + blockIdx.x * blockDim.x + threadIdx.x;
  if (column >= width - 1) return;
  const uint64_t i = (blockIdx.y + uint64_t{1}) * width + column;
  next[i] = (now[i - 1] + now[i + 1] + now[i - width] + now[i + width]) / 4;
}
