// The part of HIP's binary interface that acceld uses, which is the same in ROCm 6 and 7. Its
// enumerations are plain integers here. tests/hip/headers.cc holds all of it to AMD's headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// Our name, AMD's, and the value.
#define ACCELD_HIP_CONSTANTS(X)                                                    \
  X(kSuccess, hipSuccess, 0)                                                       \
  X(kInvalidValue, hipErrorInvalidValue, 1)                                        \
  X(kOutOfMemory, hipErrorOutOfMemory, 2)                                          \
  X(kNotInitialized, hipErrorNotInitialized, 3)                                    \
  X(kDeinitialized, hipErrorDeinitialized, 4)                                      \
  X(kInsufficientDriver, hipErrorInsufficientDriver, 35)                           \
  X(kPriorLaunchFailure, hipErrorPriorLaunchFailure, 53)                           \
  X(kNoDevice, hipErrorNoDevice, 100)                                              \
  X(kInvalidDevice, hipErrorInvalidDevice, 101)                                    \
  X(kInvalidImage, hipErrorInvalidImage, 200)                                      \
  X(kNoBinaryForGpu, hipErrorNoBinaryForGpu, 209)                                  \
  X(kEccNotCorrectable, hipErrorECCNotCorrectable, 214)                            \
  X(kPeerAccessUnsupported, hipErrorPeerAccessUnsupported, 217)                    \
  X(kInvalidKernelFile, hipErrorInvalidKernelFile, 218)                            \
  X(kFileNotFound, hipErrorFileNotFound, 301)                                      \
  X(kSymbolNotFound, hipErrorSharedObjectSymbolNotFound, 302)                      \
  X(kObjectInitFailed, hipErrorSharedObjectInitFailed, 303)                        \
  X(kOperatingSystem, hipErrorOperatingSystem, 304)                                \
  X(kInvalidHandle, hipErrorInvalidHandle, 400)                                    \
  X(kNotFound, hipErrorNotFound, 500)                                              \
  X(kNotReady, hipErrorNotReady, 600)                                              \
  X(kIllegalAddress, hipErrorIllegalAddress, 700)                                  \
  X(kLaunchOutOfResources, hipErrorLaunchOutOfResources, 701)                      \
  X(kLaunchTimeOut, hipErrorLaunchTimeOut, 702)                                    \
  X(kAssert, hipErrorAssert, 710)                                                  \
  X(kLaunchFailure, hipErrorLaunchFailure, 719)                                    \
  X(kNotSupported, hipErrorNotSupported, 801)                                      \
  X(kMaxBlockX, hipDeviceAttributeMaxBlockDimX, 26)                                \
  X(kMaxBlockY, hipDeviceAttributeMaxBlockDimY, 27)                                \
  X(kMaxBlockZ, hipDeviceAttributeMaxBlockDimZ, 28)                                \
  X(kMaxGridX, hipDeviceAttributeMaxGridDimX, 29)                                  \
  X(kMaxGridY, hipDeviceAttributeMaxGridDimY, 30)                                  \
  X(kMaxGridZ, hipDeviceAttributeMaxGridDimZ, 31)                                  \
  X(kMaxPitch, hipDeviceAttributeMaxPitch, 58)                                     \
  X(kMemoryBusBits, hipDeviceAttributeMemoryBusWidth, 59)                          \
  X(kMemoryKilohertz, hipDeviceAttributeMemoryClockRate, 60)                       \
  X(kManagesVirtualMemory, hipDeviceAttributeVirtualMemoryManagementSupported, 89) \
  X(kKernelMaxThreads, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                \
  X(kKernelMaxSharedBytes, HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)    \
  X(kPointerMemoryType, HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                      \
  X(kPointerOrdinal, HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                      \
  X(kHostMemory, hipMemoryTypeHost, 1)                                             \
  X(kDeviceMemory, hipMemoryTypeDevice, 2)                                         \
  X(kAllocationPinned, hipMemAllocationTypePinned, 1)                              \
  X(kHandleIsDescriptor, hipMemHandleTypePosixFileDescriptor, 1)                   \
  X(kLocationDevice, hipMemLocationTypeDevice, 1)                                  \
  X(kGranularityMinimum, hipMemAllocationGranularityMinimum, 0)                    \
  X(kAccessRead, hipMemAccessFlagsProtRead, 1)                                     \
  X(kAccessReadWrite, hipMemAccessFlagsProtReadWrite, 3)                           \
  X(kCopyByAddresses, hipMemcpyDefault, 4)                                         \
  X(kNotCapturing, hipStreamCaptureStatusNone, 0)                                  \
  X(kWaitForAtLeast, hipStreamWaitValueGte, 0U)                                    \
  X(kIpcEnablesPeers, hipIpcMemLazyEnablePeerAccess, 1U)                           \
  X(kRegisterPortable, hipHostRegisterPortable, 1U)                                \
  X(kRegisterMapped, hipHostRegisterMapped, 2U)                                    \
  X(kScheduleBlocking, hipDeviceScheduleBlockingSync, 4U)                          \
  X(kStreamNonBlocking, hipStreamNonBlocking, 1U)                                  \
  X(kEventBlocking, hipEventBlockingSync, 1U)                                      \
  X(kEventUntimed, hipEventDisableTiming, 2U)                                      \
  X(kEventReleasesToSystem, hipEventReleaseToSystem, 0x80000000U)

// Every call that the backend needs: its result, its name and its parameters.
#define ACCELD_HIP_SYMBOLS(X)                                                              \
  X(const char*, hipGetErrorName, (Error))                                                 \
  X(const char*, hipGetErrorString, (Error))                                               \
  X(Error, hipGetLastError, ())                                                            \
  X(Error, hipRuntimeGetVersion, (int*))                                                   \
  X(Error, hipInit, (unsigned))                                                            \
  X(Error, hipGetDeviceCount, (int*))                                                      \
  X(Error, hipGetDevice, (int*))                                                           \
  X(Error, hipSetDevice, (int))                                                            \
  X(Error, hipSetDeviceFlags, (unsigned))                                                  \
  X(Error, hipDeviceGetName, (char*, int, int))                                            \
  X(Error, hipDeviceGetUuid, (Uuid*, int))                                                 \
  X(Error, hipDeviceGetPCIBusId, (char*, int, int))                                        \
  X(Error, hipDeviceGetAttribute, (int*, int, int))                                        \
  X(Error, hipDeviceTotalMem, (size_t*, int))                                              \
  X(Error, hipDeviceCanAccessPeer, (int*, int, int))                                       \
  X(Error, hipDeviceSynchronize, ())                                                       \
  X(Error, hipMemGetAllocationGranularity, (size_t*, const MemoryProperties*, int))        \
  X(Error, hipMemCreate, (MemoryHandle*, size_t, const MemoryProperties*, Flags))          \
  X(Error, hipMemRelease, (MemoryHandle))                                                  \
  X(Error, hipMemExportToShareableHandle, (void*, MemoryHandle, int, Flags))               \
  X(Error, hipMemImportFromShareableHandle, (MemoryHandle*, void*, int))                   \
  X(Error, hipMemAddressReserve, (void**, size_t, size_t, void*, Flags))                   \
  X(Error, hipMemAddressFree, (void*, size_t))                                             \
  X(Error, hipMemMap, (void*, size_t, size_t, MemoryHandle, Flags))                        \
  X(Error, hipMemUnmap, (void*, size_t))                                                   \
  X(Error, hipMemSetAccess, (void*, size_t, const AccessGrant*, size_t))                   \
  X(Error, hipMemGetAccess, (Flags*, const Location*, void*))                              \
  X(Error, hipHostRegister, (void*, size_t, unsigned))                                     \
  X(Error, hipHostUnregister, (void*))                                                     \
  X(Error, hipHostGetDevicePointer, (void**, void*, unsigned))                             \
  X(Error, hipPointerGetAttribute, (void*, int, void*))                                    \
  X(Error, hipMemGetAddressRange, (void**, size_t*, void*))                                \
  X(Error, hipIpcGetMemHandle, (IpcHandle*, void*))                                        \
  X(Error, hipIpcOpenMemHandle, (void**, IpcHandle, unsigned))                             \
  X(Error, hipIpcCloseMemHandle, (void*))                                                  \
  X(Error, hipStreamCreateWithFlags, (StreamHandle*, unsigned))                            \
  X(Error, hipStreamSynchronize, (StreamHandle))                                           \
  X(Error, hipStreamDestroy, (StreamHandle))                                               \
  X(Error, hipStreamIsCapturing, (StreamHandle, int*))                                     \
  X(Error, hipStreamWaitValue64, (StreamHandle, void*, uint64_t, unsigned, uint64_t))      \
  X(Error, hipStreamWriteValue64, (StreamHandle, void*, uint64_t, unsigned))               \
  X(Error, hipEventCreateWithFlags, (EventHandle*, unsigned))                              \
  X(Error, hipEventRecord, (EventHandle, StreamHandle))                                    \
  X(Error, hipEventQuery, (EventHandle))                                                   \
  X(Error, hipEventSynchronize, (EventHandle))                                             \
  X(Error, hipEventDestroy, (EventHandle))                                                 \
  X(Error, hipMemcpyAsync, (void*, const void*, size_t, int, StreamHandle))                \
  X(Error, hipMemcpy2DAsync,                                                               \
    (void*, size_t, const void*, size_t, size_t, size_t, int, StreamHandle))               \
  X(Error, hipMemsetD8Async, (void*, unsigned char, size_t, StreamHandle))                 \
  X(Error, hipModuleLoadData, (ModuleHandle*, const void*))                                \
  X(Error, hipModuleUnload, (ModuleHandle))                                                \
  X(Error, hipModuleGetFunction, (FunctionHandle*, ModuleHandle, const char*))             \
  X(Error, hipFuncGetAttribute, (int*, int, FunctionHandle))                               \
  X(Error, hipModuleLaunchKernel,                                                          \
    (FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
     StreamHandle, void**, void**))

namespace acceld::backend::hip {

#define ACCELD_HIP_CONSTANT(ours, theirs, value) inline constexpr auto ours = value;
ACCELD_HIP_CONSTANTS(ACCELD_HIP_CONSTANT)
#undef ACCELD_HIP_CONSTANT

// As hipRuntimeGetVersion counts.
constexpr int Version(int major, int minor) { return major * 10'000'000 + minor * 100'000; }

using Error = int;
using Flags = unsigned long long;

using MemoryHandle = struct OpaqueMemory*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;

struct Uuid {
  std::array<char, 16> text;
};

struct IpcHandle {
  std::array<char, 64> bytes;
};

struct Location {
  int type;
  int id;
};

struct MemoryProperties {
  int type;
  int handle_type;
  Location location;
  void* windows_attributes;
  uint32_t flags;
};

struct AccessGrant {
  Location location;
  int access;
};

}  // namespace acceld::backend::hip
