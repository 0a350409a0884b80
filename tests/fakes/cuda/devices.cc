// Initialization, devices and contexts.
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "tests/fakes/core/visible.h"
#include "tests/fakes/cuda/state.h"

namespace acceld::fake::cuda {
namespace {

constexpr uint64_t kContextBytes = 64 * kMiB;

// Plain data, so that it can be used while the thread exits.
thread_local struct {
  std::array<Context*, 16> contexts;
  size_t depth;
} stack;

// Every byte of a device's UUID is this.
int UuidByte(int device) { return 0xa0 + device; }

std::string UuidOf(int device) {
  const std::string pair = Cat('a', device, 'a', device);
  return Cat("GPU-", pair, pair, '-', pair, '-', pair, '-', pair, '-', pair, pair, pair);
}

CUresult Init(unsigned flags) {
  Require(flags == 0, "the flags must be 0");
  const std::lock_guard lock(state().mutex);
  if (state().initialized_by == 0) {
    state().visible = Chosen("CUDA_VISIBLE_DEVICES", AllDevices(state().machine), UuidOf);
    if (state().visible.empty()) return CUDA_ERROR_NO_DEVICE;
    state().initialized_by = getpid();
  }
  return state().initialized_by == getpid() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult DeviceGetCount(int* count) {
  *count = static_cast<int>(state().visible.size());
  return CUDA_SUCCESS;
}

CUresult DeviceGet(CUdevice* handle, int ordinal) {
  DeviceAt(ordinal);
  *handle = ordinal;
  return CUDA_SUCCESS;
}

CUresult DeviceGetName(char* name, int room, CUdevice handle) {
  DeviceAt(handle);
  std::snprintf(name, room, "Fake CUDA device");
  return CUDA_SUCCESS;
}

CUresult DeviceGetUuid(CUuuid* uuid, CUdevice handle) {
  std::memset(uuid->bytes, UuidByte(DeviceAt(handle)), sizeof uuid->bytes);
  return CUDA_SUCCESS;
}

CUresult DeviceGetPciBusId(char* id, int room, CUdevice handle) {
  std::snprintf(id, room, "0000:%02X:00.0", UuidByte(DeviceAt(handle)));
  return CUDA_SUCCESS;
}

CUresult DeviceTotalMem(size_t* bytes, CUdevice handle) {
  DeviceAt(handle);
  *bytes = state().machine.device_bytes;
  return CUDA_SUCCESS;
}

int Attribute(CUdevice_attribute attribute) {
  const Machine& machine = state().machine;
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
      return 1;
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
      return machine.shares_memory;
    case CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED:
      return machine.pins_read_only;
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH:
      return machine.max_pitch;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
      return static_cast<int>(kMaxGrid.at(attribute - CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X));
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
      return static_cast<int>(kMaxBlock.at(attribute - CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X));
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
      return kMaxSharedBytes;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return kArchitecture / 10;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
      return 2'000'000;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
      return 4096;
    default:
      throw Breach("the fake does not model this attribute");
  }
}

CUresult DeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice handle) {
  DeviceAt(handle);
  *value = Attribute(attribute);
  return CUDA_SUCCESS;
}

CUresult DeviceCanAccessPeer(int* can, CUdevice handle, CUdevice peer) {
  const auto& islands = state().machine.islands;
  *can = islands.at(DeviceAt(handle)) == islands.at(DeviceAt(peer)) && handle != peer;
  return CUDA_SUCCESS;
}

CUresult PrimaryCtxRetain(CUcontext* out, CUdevice handle) {
  const int device = DeviceAt(handle);
  const std::lock_guard lock(state().mutex);
  Context& context = state().contexts.at(device);
  if (context.retained == 0) {
    context.device = device;
    context.memory = Charge(state().board, device, kContextBytes);
  }
  ++context.retained;
  *out = reinterpret_cast<CUcontext>(&context);
  return CUDA_SUCCESS;
}

CUresult PrimaryCtxRelease(CUdevice handle) {
  const std::lock_guard lock(state().mutex);
  Context& context = state().contexts.at(DeviceAt(handle));
  Require(context.retained > 0, "the context is not retained", CUDA_ERROR_INVALID_CONTEXT);
  if (--context.retained > 0) return CUDA_SUCCESS;
  context.memory = {};
  Require(context.objects == 0, "the context ended before what was made in it");
  return CUDA_SUCCESS;
}

CUresult CtxPushCurrent(CUcontext handle) {
  for (Context& context : state().contexts) {
    if (reinterpret_cast<CUcontext>(&context) != handle || context.retained == 0) continue;
    Require(stack.depth < stack.contexts.size(), "contexts are pushed and never popped");
    stack.contexts.at(stack.depth++) = &context;
    return CUDA_SUCCESS;
  }
  throw Breach("the context is not retained", CUDA_ERROR_INVALID_CONTEXT);
}

CUresult CtxGetCurrent(CUcontext* out) {
  *out =
      reinterpret_cast<CUcontext>(stack.depth > 0 ? stack.contexts.at(stack.depth - 1) : nullptr);
  return CUDA_SUCCESS;
}

CUresult CtxPopCurrent(CUcontext* out) {
  Require(stack.depth > 0, "no context is current", CUDA_ERROR_INVALID_CONTEXT);
  CtxGetCurrent(out);
  --stack.depth;
  return CUDA_SUCCESS;
}

}  // namespace

int DeviceAt(int ordinal) {
  Require(ordinal >= 0 && ordinal < std::ssize(state().visible), "there is no such device",
          CUDA_ERROR_INVALID_DEVICE);
  return state().visible[ordinal];
}

Context& CurrentContext() {
  Require(stack.depth > 0, "no context is current", CUDA_ERROR_INVALID_CONTEXT);
  Context& context = *stack.contexts.at(stack.depth - 1);
  Require(context.retained > 0, "the context has ended", CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return context;
}

std::vector<Entry> DeviceEntries() {
  return {
      FAKE_CUDA_ENTRY(cuInit, 2000, kNothing, Init),
      FAKE_CUDA_ENTRY(cuDeviceGetCount, 2000, kInit, DeviceGetCount),
      FAKE_CUDA_ENTRY(cuDeviceGet, 2000, kInit, DeviceGet),
      FAKE_CUDA_ENTRY(cuDeviceGetName, 2000, kInit, DeviceGetName),
      FAKE_CUDA_ENTRY(cuDeviceGetUuid, 11040, kInit, DeviceGetUuid),
      FAKE_CUDA_ENTRY(cuDeviceGetPCIBusId, 4010, kInit, DeviceGetPciBusId),
      FAKE_CUDA_ENTRY(cuDeviceTotalMem, 3020, kInit, DeviceTotalMem),
      FAKE_CUDA_ENTRY(cuDeviceGetAttribute, 2000, kInit, DeviceGetAttribute),
      FAKE_CUDA_ENTRY(cuDeviceCanAccessPeer, 4000, kInit, DeviceCanAccessPeer),
      FAKE_CUDA_ENTRY(cuDevicePrimaryCtxRetain, 7000, kHealth, PrimaryCtxRetain),
      FAKE_CUDA_ENTRY(cuDevicePrimaryCtxRelease, 11000, kInit, PrimaryCtxRelease),
      FAKE_CUDA_ENTRY(cuCtxPushCurrent, 4000, kInit, CtxPushCurrent),
      FAKE_CUDA_ENTRY(cuCtxPopCurrent, 4000, kInit, CtxPopCurrent),
      FAKE_CUDA_ENTRY(cuCtxGetCurrent, 4000, kInit, CtxGetCurrent),
  };
}

}  // namespace acceld::fake::cuda
