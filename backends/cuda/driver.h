// NVIDIA's driver library, opened at run time.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include "proto/base/result.h"

// Every call that the backend needs, with the version of its prototype in cudaTypedefs.h. The
// driver is asked for just that version, because later ones may take other arguments.
#define ACCELD_CUDA_SYMBOLS(X)                \
  X(cuGetErrorName, 6000)                     \
  X(cuGetErrorString, 6000)                   \
  X(cuInit, 2000)                             \
  X(cuDeviceGetCount, 2000)                   \
  X(cuDeviceGet, 2000)                        \
  X(cuDeviceGetName, 2000)                    \
  X(cuDeviceGetUuid, 11040)                   \
  X(cuDeviceGetPCIBusId, 4010)                \
  X(cuDeviceGetAttribute, 2000)               \
  X(cuDeviceTotalMem, 3020)                   \
  X(cuDeviceCanAccessPeer, 4000)              \
  X(cuDevicePrimaryCtxRetain, 7000)           \
  X(cuDevicePrimaryCtxRelease, 11000)         \
  X(cuCtxPushCurrent, 4000)                   \
  X(cuCtxPopCurrent, 4000)                    \
  X(cuCtxSynchronize, 2000)                   \
  X(cuMemGetAllocationGranularity, 10020)     \
  X(cuMemCreate, 10020)                       \
  X(cuMemRelease, 10020)                      \
  X(cuMemExportToShareableHandle, 10020)      \
  X(cuMemImportFromShareableHandle, 10020)    \
  X(cuMemAddressReserve, 10020)               \
  X(cuMemAddressFree, 10020)                  \
  X(cuMemMap, 10020)                          \
  X(cuMemUnmap, 10020)                        \
  X(cuMemSetAccess, 10020)                    \
  X(cuMemHostRegister, 6050)                  \
  X(cuMemHostUnregister, 4000)                \
  X(cuMemHostGetDevicePointer, 3020)          \
  X(cuPointerGetAttribute, 4000)              \
  X(cuMemGetAddressRange, 3020)               \
  X(cuIpcGetMemHandle, 4010)                  \
  X(cuIpcOpenMemHandle, 11000)                \
  X(cuIpcCloseMemHandle, 4010)                \
  X(cuThreadExchangeStreamCaptureMode, 10010) \
  X(cuStreamIsCapturing, 10000)               \
  X(cuStreamQuery, 2000)                      \
  X(cuStreamWaitValue64, 11070)               \
  X(cuStreamWriteValue64, 11070)              \
  X(cuStreamCreate, 2000)                     \
  X(cuStreamSynchronize, 2000)                \
  X(cuStreamDestroy, 4000)                    \
  X(cuEventCreate, 2000)                      \
  X(cuEventRecord, 2000)                      \
  X(cuEventQuery, 2000)                       \
  X(cuEventSynchronize, 2000)                 \
  X(cuEventDestroy, 4000)                     \
  X(cuMemcpyAsync, 4000)                      \
  X(cuMemcpy2DAsync, 3020)                    \
  X(cuMemsetD8Async, 3020)                    \
  X(cuModuleLoadDataEx, 2010)                 \
  X(cuModuleUnload, 2000)                     \
  X(cuModuleGetFunction, 2000)                \
  X(cuFuncGetAttribute, 2020)                 \
  X(cuFuncSetAttribute, 9000)                 \
  X(cuLaunchKernel, 4000)                     \
  X(cuGraphCreate, 10000)                     \
  X(cuGraphDestroy, 10000)                    \
  X(cuGraphAddEmptyNode, 10000)               \
  X(cuGraphAddKernelNode, 12000)              \
  X(cuGraphAddMemcpyNode, 10000)              \
  X(cuGraphAddMemsetNode, 10000)              \
  X(cuGraphInstantiateWithFlags, 11040)       \
  X(cuGraphExecDestroy, 10000)                \
  X(cuGraphExecKernelNodeSetParams, 12000)    \
  X(cuGraphExecMemcpyNodeSetParams, 10020)    \
  X(cuGraphExecMemsetNodeSetParams, 10020)    \
  X(cuGraphUpload, 11010)                     \
  X(cuGraphLaunch, 10000)

// For such a list: a member for each call, and statements that fill them from a Driver `driver`.
#define ACCELD_CUDA_DECLARE(name, version) PFN_##name##_v##version name = nullptr;
#define ACCELD_CUDA_RESOLVE(name, version) \
  name = reinterpret_cast<PFN_##name##_v##version>(TRY(driver.Require(#name, version)));

// Makes a driver call, and yields its outcome as a Status that names it.
#define CUDA_CALL(driver, name, ...) (driver).Check((driver).name(__VA_ARGS__), #name)

namespace acceld::backend::cuda {

class Driver {
 public:
  // Opens and initializes the driver, which then stays in the process. Cheap after the first time.
  // Fails with kNotFound if there is no driver or no device.
  static Result<Driver> Open();

  // The address of a call's given version.
  Result<void*> Require(const char* name, int version) const;

  Status Check(CUresult result, const char* call) const {
    return result == CUDA_SUCCESS ? Status() : Failure(result, call);
  }

  ACCELD_CUDA_SYMBOLS(ACCELD_CUDA_DECLARE)

  // Null in drivers older than 13.0 and 12.8.
  PFN_cuMemcpyBatchAsync_v13000 copy_batch = nullptr;
  PFN_cuMemcpyBatchAsync_v12080 copy_batch_12_8 = nullptr;
  // Null in drivers older than 12.4.
  PFN_cuFuncLoad_v12040 load_function = nullptr;
  PFN_cuFuncGetParamInfo_v12040 parameter_info = nullptr;

 private:
  Status Resolve();
  // Null if the driver lacks it.
  void* Find(const char* name, int version) const;
  Status Failure(CUresult result, const char* call) const;

  PFN_cuGetProcAddress_v12000 get_proc_address_ = nullptr;
};

}  // namespace acceld::backend::cuda
