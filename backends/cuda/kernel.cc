#include "backends/cuda/kernel.h"

namespace acceld::backend::cuda {
namespace {

Result<uint32_t> AttributeOf(const Driver& driver, CUfunction function,
                             CUfunction_attribute which) {
  int value = 0;
  TRY(CUDA_CALL(driver, cuFuncGetAttribute, &value, which, function));
  return value;
}

Result<Signature> SignatureOf(const Driver& driver, CUfunction function) {
  if (driver.parameter_info == nullptr) return std::nullopt;
  std::vector<Parameter> parameters;
  while (true) {
    size_t offset = 0;
    size_t bytes = 0;
    const CUresult result = driver.parameter_info(function, parameters.size(), &offset, &bytes);
    // No call tells how many there are.
    if (result == CUDA_ERROR_INVALID_VALUE) return parameters;
    TRY(driver.Check(result, "cuFuncGetParamInfo"));
    parameters.push_back({static_cast<uint32_t>(bytes)});
  }
}

Result<LaunchLimits> LimitsOf(const Context& context, CUfunction function) {
  const Driver& driver = context.driver();
  const auto most = [&](CUdevice_attribute which) {
    return Attribute(driver, context.gpu(), which);
  };
  LaunchLimits limits{};
  limits.grid[0] = TRY(most(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X));
  limits.grid[1] = TRY(most(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y));
  limits.grid[2] = TRY(most(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z));
  limits.block[0] = TRY(most(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X));
  limits.block[1] = TRY(most(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y));
  limits.block[2] = TRY(most(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z));
  limits.threads = TRY(AttributeOf(driver, function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
  limits.shared_bytes =
      TRY(AttributeOf(driver, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));

  // A function gets more than 48 KiB of shared memory only if it asks beforehand.
  const uint32_t all = TRY(most(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
  const uint32_t own = TRY(AttributeOf(driver, function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
  if (all > own + limits.shared_bytes) {
    limits.shared_bytes = all - own;
    TRY(CUDA_CALL(driver, cuFuncSetAttribute, function,
                  CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, limits.shared_bytes));
  }
  return limits;
}

Result<std::array<uint32_t, 3>> ClusterOf(const Context& context, CUfunction function) {
  const Driver& driver = context.driver();
  std::array<uint32_t, 3> cluster{};
  if (TRY(Attribute(driver, context.gpu(), CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH)) == 0)
    return cluster;
  cluster[0] = TRY(AttributeOf(driver, function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH));
  cluster[1] = TRY(AttributeOf(driver, function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT));
  cluster[2] = TRY(AttributeOf(driver, function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH));
  return cluster;
}

}  // namespace

Result<std::unique_ptr<CudaKernel>> CudaKernel::Prepare(const Context& context,
                                                        CUfunction function) {
  const Driver& driver = context.driver();
  // Loading may wait for kernels that run, so a launch must never be left to do it. A driver that
  // lacks this call has finished in cuModuleGetFunction.
  if (driver.load_function != nullptr) {
    TRY(driver.Check(driver.load_function(function), "cuFuncLoad"));
  }
  std::unique_ptr<CudaKernel> kernel(new CudaKernel(function));
  kernel->signature_ = TRY(SignatureOf(driver, function));
  kernel->limits_ = TRY(LimitsOf(context, function));
  kernel->cluster_ = TRY(ClusterOf(context, function));
  return kernel;
}

Status CudaKernel::Check(const Geometry& geometry) const {
  for (size_t axis = 0; axis < cluster_.size(); ++axis) {
    if (cluster_[axis] == 0 || geometry.grid[axis] % cluster_[axis] == 0) continue;
    return Fail(Code::kInvalidArgument, "the grid's ", "xyz"[axis], " extent is ",
                geometry.grid[axis], ", and the kernel's clusters need a multiple of ",
                cluster_[axis]);
  }
  return limits_.Check(geometry);
}

KernelParameters::KernelParameters(const Launch& launch) : arguments_(launch.arguments.Pointers()) {
  const auto& [grid, block, shared_bytes] = launch.geometry;
  parameters_ = {.func = static_cast<const CudaKernel*>(launch.kernel)->function(),
                 .gridDimX = grid[0],
                 .gridDimY = grid[1],
                 .gridDimZ = grid[2],
                 .blockDimX = block[0],
                 .blockDimY = block[1],
                 .blockDimZ = block[2],
                 .sharedMemBytes = shared_bytes,
                 .kernelParams = arguments_.data()};
}

Status KernelParameters::LaunchIn(const Driver& driver, CUstream stream) const {
  const CUDA_KERNEL_NODE_PARAMS& p = parameters_;
  const CUresult result =
      driver.cuLaunchKernel(p.func, p.gridDimX, p.gridDimY, p.gridDimZ, p.blockDimX, p.blockDimY,
                            p.blockDimZ, p.sharedMemBytes, stream, p.kernelParams, nullptr);
  // No attribute tells of such a demand, so Check cannot.
  if (result == CUDA_ERROR_INVALID_VALUE) {
    return Fail(Code::kInvalidArgument, driver.Check(result, "cuLaunchKernel").message(),
                ": the kernel may have been compiled for another block");
  }
  return driver.Check(result, "cuLaunchKernel");
}

}  // namespace acceld::backend::cuda
