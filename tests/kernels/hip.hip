// The kernels of host.cc, for AMD GPUs. They use clang's builtins, so as to need nothing of ROCm.
#include <cstdint>

#include "tests/kernels/scalars.h"

#define DEVICE __attribute__((device))
#define KERNEL extern "C" __attribute__((global))

// The compiler looks for this in any file with kernels.
struct dim3 {
  uint32_t x, y, z;
};
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, uint64_t, struct ihipStream_t*);

namespace {

#define ALONG_AXES(name)                                                                        \
  dim3 {                                                                                        \
    __builtin_amdgcn_##name##_x(), __builtin_amdgcn_##name##_y(), __builtin_amdgcn_##name##_z() \
  }

DEVICE dim3 Thread() { return ALONG_AXES(workitem_id); }
DEVICE dim3 Block() { return ALONG_AXES(workgroup_id); }
DEVICE dim3 BlockSize() { return ALONG_AXES(workgroup_size); }

DEVICE dim3 Grid() {
  const dim3 threads = ALONG_AXES(grid_size);
  return {threads.x / BlockSize().x, threads.y / BlockSize().y, threads.z / BlockSize().z};
}

DEVICE uint64_t Volume(dim3 extent) { return uint64_t{extent.x} * extent.y * extent.z; }

DEVICE uint64_t Number(dim3 index, dim3 extent) {
  return (uint64_t{index.z} * extent.y + index.y) * extent.x + index.x;
}

}  // namespace

KERNEL void nothing() {}

KERNEL void mix(uint8_t* dst, const uint8_t* src, uint64_t size, uint32_t salt) {
  const uint64_t threads = Volume(BlockSize());
  const uint64_t first = Number(Block(), Grid()) * threads + Number(Thread(), BlockSize());
  for (uint64_t i = first; i < size; i += Volume(Grid()) * threads) {
    dst[i] = static_cast<uint8_t>(dst[i] * 31 + src[i] + salt + i);
  }
}

KERNEL void survey(dim3* extents) {
  if (Number(Thread(), BlockSize()) != 0) return;
  dim3* own = extents + 3 * Number(Block(), Grid());
  own[0] = Block();
  own[1] = Grid();
  own[2] = BlockSize();
}

KERNEL void echo(Scalars* out, uint8_t u8, uint16_t u16, uint32_t u32, uint64_t u64, float f32,
                 Wide wide) {
  *out = {wide, u64, f32, u32, u16, u8};
}

KERNEL void reverse(uint32_t* words) {
  extern __attribute__((shared)) uint32_t shared[];
  uint32_t* own = words + uint64_t{Block().x} * BlockSize().x;
  shared[Thread().x] = own[Thread().x];
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  own[Thread().x] = shared[BlockSize().x - 1 - Thread().x];
}

KERNEL void meet(uint32_t* mine, uint32_t* other) {
  __atomic_store_n(mine, 1, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(other, __ATOMIC_SEQ_CST) == 0) __builtin_amdgcn_s_sleep(16);
}

KERNEL void fault() { *reinterpret_cast<volatile uint32_t*>(4096) = 1; }
