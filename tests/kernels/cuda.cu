// The kernels of host.cc, for NVIDIA GPUs.
#include <cstdint>

#include "tests/kernels/scalars.h"

namespace {

__device__ uint64_t Volume(dim3 extent) { return uint64_t{extent.x} * extent.y * extent.z; }

__device__ uint64_t Number(uint3 index, dim3 extent) {
  return (uint64_t{index.z} * extent.y + index.y) * extent.x + index.x;
}

__device__ void Store(uint32_t* words, dim3 extent) {
  words[0] = extent.x;
  words[1] = extent.y;
  words[2] = extent.z;
}

}  // namespace

extern "C" {

__global__ void nothing() {}

__global__ void mix(uint8_t* dst, const uint8_t* src, uint64_t size, uint32_t salt) {
  const uint64_t threads = Volume(blockDim);
  for (uint64_t i = Number(blockIdx, gridDim) * threads + Number(threadIdx, blockDim); i < size;
       i += Volume(gridDim) * threads) {
    dst[i] = static_cast<uint8_t>(dst[i] * 31 + src[i] + salt + i);
  }
}

__global__ void survey(uint32_t* words) {
  if (Number(threadIdx, blockDim) != 0) return;
  uint32_t* own = words + 9 * Number(blockIdx, gridDim);
  Store(own, blockIdx);
  Store(own + 3, gridDim);
  Store(own + 6, blockDim);
}

__global__ void echo(Scalars* out, uint8_t u8, uint16_t u16, uint32_t u32, uint64_t u64, float f32,
                     Wide wide) {
  *out = {wide, u64, f32, u32, u16, u8};
}

__global__ void reverse(uint32_t* words) {
  extern __shared__ uint32_t shared[];
  uint32_t* own = words + uint64_t{blockIdx.x} * blockDim.x;
  shared[threadIdx.x] = own[threadIdx.x];
  __syncthreads();
  own[threadIdx.x] = shared[blockDim.x - 1 - threadIdx.x];
}

__global__ void meet(volatile uint32_t* mine, volatile uint32_t* other) {
  *mine = 1;
  __threadfence_system();
  while (*other == 0) __nanosleep(1000);
}

__global__ void fault() {
  // A store in the global space, since a generic address this low could be taken for a local one.
  asm volatile("st.volatile.global.u32 [%0], %1;" : : "l"(uint64_t{4096}), "r"(1));
}

}  // extern "C"
