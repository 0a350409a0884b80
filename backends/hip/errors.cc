#include "backends/hip/errors.h"

namespace acceld::backend::hip {

gpu::Meaning MeaningOf(Error error) {
  switch (error) {
    case kNoDevice:
      return {Code::kNotFound,
              "there is no AMD GPU, this user may not open /dev/kfd and /dev/dri, or "
              "ROCR_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES or CUDA_VISIBLE_DEVICES hides it"};
    case kNotFound:
      return {Code::kNotFound};

    case kOutOfMemory:
    case kLaunchOutOfResources:
      return {Code::kResourceExhausted};

    case kInsufficientDriver:
      return {Code::kFailedPrecondition, "the amdgpu kernel module is older than ROCm needs"};
    case kNotInitialized:
      return {Code::kFailedPrecondition};

    case kOperatingSystem:
      return {Code::kUnavailable};

    case kNotSupported:
    case kPeerAccessUnsupported:
      return {Code::kUnimplemented};

    // A module is the one input that only the runtime can judge in full.
    case kInvalidImage:
    case kInvalidKernelFile:
    case kNoBinaryForGpu:
    case kSymbolNotFound:
    case kObjectInitFailed:
      return {Code::kInvalidArgument};

    case kIllegalAddress:
    case kLaunchFailure:
    case kPriorLaunchFailure:
    case kLaunchTimeOut:
    case kAssert:
    case kEccNotCorrectable:
    case kDeinitialized:
      return {Code::kAborted};

    // Clients' arguments are checked long before the runtime sees them, so the rest are our faults.
    default:
      return {Code::kInternal};
  }
}

}  // namespace acceld::backend::hip
