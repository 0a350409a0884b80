// Modules, their functions, and launches.
#include <algorithm>
#include <cstdio>

#include "tests/fakes/cuda/work.h"

namespace acceld::fake::cuda {
namespace {

// Unless a function asks for more.
constexpr uint32_t kDefaultSharedBytes = 48 * kKiB;

std::shared_ptr<Function> FunctionOf(CUfunction handle) {
  auto function = state().functions.Get(handle);
  Require(function->context == &CurrentContext(), "the function is of another context",
          CUDA_ERROR_INVALID_HANDLE);
  return function;
}

CUresult ModuleLoad(CUmodule* handle, const void* image, unsigned count, CUjit_option* options,
                    void** values) {
  char* log = nullptr;
  size_t log_bytes = 0;
  for (unsigned i = 0; i < count; ++i) {
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER) {
      log = static_cast<char*>(values[i]);
    } else {
      Require(options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, "the fake lacks this option");
      log_bytes = reinterpret_cast<uintptr_t>(values[i]);
    }
  }
  Declarations declarations;
  try {
    declarations = ReadImage(image, state().version);
  } catch (const BadImage& bad) {
    if (log != nullptr) std::snprintf(log, log_bytes, "%s", bad.log.c_str());
    return static_cast<CUresult>(bad.error);
  }
  const auto module = std::make_shared<Module>(Module{&CurrentContext()});
  for (const auto& [name, declaration] : declarations) {
    const auto function = std::make_shared<Function>();
    function->context = module->context;
    function->declaration = declaration;
    function->twin = FindTwin(name);
    function->max_dynamic_shared_bytes = kDefaultSharedBytes - declaration.shared_bytes;
    module->functions[name] = state().functions.Add(function);
  }
  ++module->context->objects;
  *handle = state().modules.Add(module);
  return CUDA_SUCCESS;
}

CUresult ModuleUnload(CUmodule handle) {
  const auto module = state().modules.Remove(handle);
  --module->context->objects;
  for (const auto& [name, function] : module->functions) state().functions.Remove(function);
  Require(module->context == &CurrentContext(), "the module is of another context");
  return Health();
}

CUresult ModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
  const auto module = state().modules.Get(handle);
  const auto found = module->functions.find(name);
  if (found == module->functions.end()) return CUDA_ERROR_NOT_FOUND;
  *function = found->second;
  return CUDA_SUCCESS;
}

CUresult FuncLoad(CUfunction handle) {
  FunctionOf(handle);
  return CUDA_SUCCESS;
}

CUresult FuncGetParamInfo(CUfunction handle, size_t index, size_t* offset, size_t* bytes) {
  const auto function = FunctionOf(handle);
  const auto& parameters = function->declaration.parameters;
  if (index >= parameters.size()) return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0, end = 0; i <= index; end = *offset + parameters[i++].bytes) {
    *offset =
        (end + parameters[i].alignment - 1) / parameters[i].alignment * parameters[i].alignment;
  }
  if (bytes != nullptr) *bytes = parameters[index].bytes;
  return CUDA_SUCCESS;
}

uint32_t AttributeOf(const Function& function, CUfunction_attribute attribute) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return function.declaration.max_threads;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      return function.declaration.shared_bytes;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return function.max_dynamic_shared_bytes;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
      return function.declaration.cluster.at(attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
    default:
      throw Breach("the fake does not model this attribute");
  }
}

CUresult FuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction handle) {
  *value = static_cast<int>(AttributeOf(*FunctionOf(handle), attribute));
  return CUDA_SUCCESS;
}

CUresult FuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  const auto function = FunctionOf(handle);
  Require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
          "the fake does not model this attribute");
  Require(value >= 0 && value + function->declaration.shared_bytes <= kMaxSharedBytes,
          "a block cannot have so much shared memory");
  function->max_dynamic_shared_bytes = value;
  return CUDA_SUCCESS;
}

CUresult LaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      CUstream stream, void** arguments, void** extra) {
  const std::optional<Launch> launch =
      CheckLaunch({function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                   arguments, extra});
  if (!launch) return CUDA_ERROR_INVALID_VALUE;
  EngineOf(stream)->SubmitKernel(launch->Call());
  return CUDA_SUCCESS;
}

void CheckGeometry(const Function& function, const Geometry& geometry) {
  const auto& [grid, block, shared_bytes] = geometry;
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    Require(grid[axis] > 0 && grid[axis] <= kMaxGrid[axis], "the grid is out of range");
    Require(block[axis] > 0 && block[axis] <= kMaxBlock[axis], "the block is out of range");
    const uint32_t cluster = function.declaration.cluster[axis];
    Require(cluster == 0 || grid[axis] % cluster == 0, "the grid is not of whole clusters",
            CUDA_ERROR_INVALID_CLUSTER_SIZE);
  }
  Require(block[0] * block[1] * block[2] <= function.declaration.max_threads,
          "the block has too many threads for the function");
  Require(shared_bytes <= function.max_dynamic_shared_bytes,
          "the function has not asked for so much shared memory");
}

}  // namespace

std::optional<Launch> CheckLaunch(const CUDA_KERNEL_NODE_PARAMS& p) {
  const auto function = FunctionOf(p.func);
  const Declaration& declaration = function->declaration;
  Launch launch{p.func,
                {{p.gridDimX, p.gridDimY, p.gridDimZ},
                 {p.blockDimX, p.blockDimY, p.blockDimZ},
                 p.sharedMemBytes}};
  CheckGeometry(*function, launch.geometry);
  if (declaration.required_block[0] != 0 && declaration.required_block != launch.geometry.block) {
    return std::nullopt;
  }
  Require(p.extra == nullptr, "the fake takes arguments only through kernelParams");
  Require(p.kernelParams != nullptr || declaration.parameters.empty(), "there are no arguments");
  Require(function->twin != nullptr, "the fake runs only the kernels of tests/kernels");
  const std::vector<Parameter> expected = ParametersOf(*function->twin);
  Require(std::equal(expected.begin(), expected.end(), declaration.parameters.begin(),
                     declaration.parameters.end(),
                     [](const auto& a, const auto& b) { return a.bytes == b.bytes; }),
          "the kernel's parameters are not those of its twin in tests/kernels/host.cc");
  for (size_t i = 0; i < expected.size(); ++i) {
    const auto* bytes = static_cast<const std::byte*>(p.kernelParams[i]);
    launch.arguments.emplace_back(bytes, bytes + expected[i].bytes);
  }
  return launch;
}

KernelCall Launch::Call() const {
  const auto loaded = state().functions.Get(function);
  std::vector<const void*> pointers;
  pointers.reserve(arguments.size());
  for (const std::vector<std::byte>& argument : arguments) pointers.push_back(argument.data());
  return {*loaded->twin, geometry, pointers.data(), state().memory, loaded->context->device};
}

std::vector<Entry> ModuleEntries() {
  return {
      FAKE_CUDA_ENTRY(cuModuleLoadDataEx, 2010, kContext, ModuleLoad),
      FAKE_CUDA_ENTRY(cuModuleUnload, 2000, kInit, ModuleUnload),
      FAKE_CUDA_ENTRY(cuModuleGetFunction, 2000, kContext, ModuleGetFunction),
      FAKE_CUDA_ENTRY(cuFuncLoad, 12040, kContext, FuncLoad),
      FAKE_CUDA_ENTRY(cuFuncGetParamInfo, 12040, kContext, FuncGetParamInfo),
      FAKE_CUDA_ENTRY(cuFuncGetAttribute, 2020, kContext, FuncGetAttribute),
      FAKE_CUDA_ENTRY(cuFuncSetAttribute, 9000, kContext, FuncSetAttribute),
      FAKE_CUDA_ENTRY(cuLaunchKernel, 4000, kContext, LaunchKernel),
  };
}

}  // namespace acceld::fake::cuda
