// The kernels of host.cc in OpenCL C, for SPIR-V. A launch's shared bytes reach a kernel through its
// one `local` pointer parameter, which is not among the launch's arguments.

// As in scalars.h, which is C++.
typedef struct {
  ulong words[13];
} Wide;

typedef struct {
  Wide wide;
  ulong u64;
  float f32;
  uint u32;
  ushort u16;
  uchar u8;
} Scalars;

static ulong BlockNumber(void) {
  return (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) +
         get_group_id(0);
}

static bool IsFirstThread(void) { return get_local_linear_id() == 0; }

kernel void nothing(void) {}

kernel void mix(global uchar* dst, global const uchar* src, ulong size, uint salt) {
  const ulong threads = get_global_size(0) * get_global_size(1) * get_global_size(2);
  for (ulong i = get_global_linear_id(); i < size; i += threads) {
    dst[i] = (uchar)(dst[i] * 31 + src[i] + salt + i);
  }
}

kernel void survey(global uint* words) {
  if (!IsFirstThread()) return;
  global uint* own = words + 9 * BlockNumber();
  for (uint axis = 0; axis < 3; ++axis) {
    own[axis] = get_group_id(axis);
    own[3 + axis] = get_num_groups(axis);
    own[6 + axis] = get_local_size(axis);
  }
}

kernel void echo(global Scalars* out, uchar u8, ushort u16, uint u32, ulong u64, float f32,
                 Wide wide) {
  out->wide = wide;
  out->u64 = u64;
  out->f32 = f32;
  out->u32 = u32;
  out->u16 = u16;
  out->u8 = u8;
}

kernel void reverse(global uint* words, local uint* shared) {
  shared[get_local_id(0)] = words[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  words[get_global_id(0)] = shared[get_local_size(0) - 1 - get_local_id(0)];
}

kernel void meet(global atomic_uint* mine, global atomic_uint* other) {
  atomic_store_explicit(mine, 1, memory_order_seq_cst, memory_scope_all_svm_devices);
  while (atomic_load_explicit(other, memory_order_seq_cst, memory_scope_all_svm_devices) == 0) {
  }
}

kernel void fault(void) { *(volatile global uint*)4096 = 1; }
