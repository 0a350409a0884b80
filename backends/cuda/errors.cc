#include "backends/cuda/errors.h"

namespace acceld::backend::cuda {

gpu::Meaning MeaningOf(CUresult result) {
  switch (result) {
    case CUDA_ERROR_NO_DEVICE:
      return {Code::kNotFound, "there is no NVIDIA GPU, or CUDA_VISIBLE_DEVICES hides it"};
    case CUDA_ERROR_STUB_LIBRARY:
      return {Code::kNotFound, "libcuda.so.1 is the CUDA Toolkit's stub, not a driver"};

    case CUDA_ERROR_NO_BINARY_FOR_GPU:
      return {Code::kInvalidArgument, "build the module for this GPU, or include PTX"};
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
      return {Code::kInvalidArgument, "update the driver, or load a cubin for this GPU"};
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
      return {Code::kInvalidArgument};
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
      return {Code::kFailedPrecondition, "load a cubin for this GPU"};

    case CUDA_ERROR_OUT_OF_MEMORY:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_TOO_MANY_PEERS:
    case CUDA_ERROR_MPS_MAX_CLIENTS_REACHED:
    case CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED:
      return {Code::kResourceExhausted};

    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      return {Code::kFailedPrecondition,
              "libcuda.so.1 and the kernel module differ; reload the module or reboot"};
    case CUDA_ERROR_NOT_INITIALIZED:
      return {Code::kFailedPrecondition,
              "the driver did not start, as in the forked child of a process that has used CUDA"};
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
    case CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER:
    case CUDA_ERROR_DEVICE_NOT_LICENSED:
      return {Code::kFailedPrecondition};

    case CUDA_ERROR_SYSTEM_NOT_READY:
      return {Code::kUnavailable, "check that nvidia-fabricmanager is running"};
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
      return {Code::kUnavailable, "check the GPU's compute mode"};
    case CUDA_ERROR_MPS_CONNECTION_FAILED:
    case CUDA_ERROR_MPS_SERVER_NOT_READY:
    case CUDA_ERROR_OPERATING_SYSTEM:
      return {Code::kUnavailable};

    case CUDA_ERROR_NOT_PERMITTED:
      return {Code::kPermissionDenied};

    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_PEER_ACCESS_UNSUPPORTED:
      return {Code::kUnimplemented};

    // cuda.h says of these that only a new process can go on.
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    // These leave the context gone, or in a state that nobody vouches for.
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_MPS_RPC_FAILURE:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_UNKNOWN:
      return {Code::kAborted};

    // Clients' arguments are checked long before the driver sees them, so the rest are our faults.
    default:
      return {Code::kInternal};
  }
}

}  // namespace acceld::backend::cuda
