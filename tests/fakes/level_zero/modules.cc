// SPIR-V modules and their kernels, whose CPU twins run in their place.
#include <cstring>

#include "tests/fakes/level_zero/state.h"

namespace acceld::fake::ze {

struct Module {
  Module(std::shared_ptr<Context> owner, int device) : context(std::move(owner)), device(device) {}

  const std::shared_ptr<Context> context;
  const Child child{context->children};
  const int device;
  std::map<std::string, uint32_t> parameter_counts;  // By kernel.
  Children children = 0;
};

struct Kernel {
  Kernel(std::shared_ptr<Module> owner, const Twin& twin, uint32_t count)
      : module(std::move(owner)), twin(twin), values(count) {}

  const std::shared_ptr<Module> module;
  const Child child{module->children};
  const Twin& twin;
  // A parameter beyond the twin's is a pointer to local memory.
  const std::vector<Parameter> parameters = ParametersOf(twin);
  std::mutex mutex;
  std::vector<std::optional<std::vector<std::byte>>> values;
  std::optional<std::array<uint32_t, 3>> group_size;
  std::map<std::weak_ptr<Engine>, uint64_t, std::owner_less<>> last_launches;  // Tickets.
};

namespace {

constexpr uint32_t kSubgroupSize = 32;

// Notes the module's kernels, and returns the build log, which is empty on success.
std::string Build(const ze_module_desc_t& description, Module& module) {
  enum : uint32_t { kEntryPoint = 15, kCapability = 17, kFunction = 54, kParameter, kFunctionEnd };
  constexpr uint32_t kFloat64 = 10;
  std::vector<uint32_t> words(description.inputSize / 4 + 1);
  std::memcpy(words.data(), description.pInputModule, description.inputSize);
  Require(words[0] == 0x07230203, "the image is not SPIR-V");
  std::map<uint32_t, std::string> names;
  std::string log;
  uint32_t function = 0;
  uint32_t op = 0;
  for (size_t at = 5; at + 1 < words.size(); at += words[at] >> 16) {
    Require(words[at] >> 16 > 0 && at + (words[at] >> 16) < words.size(),
            "the compiler would read past the image");
    op = words[at] & 0xffff;
    if (op == kCapability && words[at + 1] == kFloat64) log = "error: this GPU has no doubles\n";
    if (op == kEntryPoint) names[words[at + 2]] = reinterpret_cast<const char*>(&words[at + 3]);
    if (op == kFunction) function = words[at + 2];
    if (op == kFunction && names.contains(function)) module.parameter_counts[names[function]] = 0;
    if (op == kParameter && names.contains(function)) ++module.parameter_counts[names[function]];
  }
  Require(op == kFunctionEnd && module.parameter_counts.size() == names.size(),
          "the image is cut short");
  return log;
}

ze_result_t CreateModule(ze_context_handle_t handle, ze_device_handle_t device,
                         const ze_module_desc_t* description, ze_module_handle_t* out,
                         ze_module_build_log_handle_t* log_out) {
  RequirePlain(description, ZE_STRUCTURE_TYPE_MODULE_DESC);
  Require(description->format == ZE_MODULE_FORMAT_IL_SPIRV, "native modules are not modelled");
  const auto context = state().contexts.Get(handle);
  const auto module = std::make_shared<Module>(context, context->Member(device));
  const std::string log = Build(*description, *module);
  if (log_out != nullptr) *log_out = state().logs.Add(std::make_shared<std::string>(log));
  if (!log.empty()) return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
  *out = state().modules.Add(module);
  return ZE_RESULT_SUCCESS;
}

ze_result_t DestroyModule(ze_module_handle_t handle) {
  Require(state().modules.Remove(handle)->children == 0, "the module still has kernels",
          ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
  return ZE_RESULT_SUCCESS;
}

ze_result_t GetLog(ze_module_build_log_handle_t handle, size_t* size, char* text) {
  const auto log = state().logs.Get(handle);
  Require(text == nullptr || *size > log->size(), "there is no room for the log");
  *size = log->size() + 1;
  if (text != nullptr) std::memcpy(text, log->c_str(), *size);
  return ZE_RESULT_SUCCESS;
}

ze_result_t DestroyLog(ze_module_build_log_handle_t handle) {
  state().logs.Remove(handle);
  return ZE_RESULT_SUCCESS;
}

ze_result_t CreateKernel(ze_module_handle_t handle, const ze_kernel_desc_t* description,
                         ze_kernel_handle_t* out) {
  RequirePlain(description, ZE_STRUCTURE_TYPE_KERNEL_DESC);
  const auto module = state().modules.Get(handle);
  const auto found = module->parameter_counts.find(description->pKernelName);
  if (found == module->parameter_counts.end()) return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
  const Twin* twin = FindTwin(found->first);
  Require(twin != nullptr && found->second - ParametersOf(*twin).size() <= 1,
          "the kernel has no twin with the same parameters");
  *out = state().kernels.Add(std::make_shared<Kernel>(module, *twin, found->second));
  return ZE_RESULT_SUCCESS;
}

ze_result_t DestroyKernel(ze_kernel_handle_t handle) {
  const auto kernel = state().kernels.Remove(handle);
  const auto lock = Exclusively(kernel->mutex);
  for (const auto& [user, ticket] : kernel->last_launches) {
    const auto engine = user.lock();
    Require(!engine || engine->Done(ticket), "a launch of the kernel is unfinished",
            ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t GetKernelProperties(ze_kernel_handle_t handle, ze_kernel_properties_t* properties) {
  RequirePlain(properties, ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES);
  *properties = {.stype = properties->stype,
                 .numKernelArgs = static_cast<uint32_t>(state().kernels.Get(handle)->values.size()),
                 .maxSubgroupSize = kSubgroupSize,
                 .maxNumSubgroups = kMaxThreads / kSubgroupSize};
  return ZE_RESULT_SUCCESS;
}

ze_result_t SetGroupSize(ze_kernel_handle_t handle, uint32_t x, uint32_t y, uint32_t z) {
  const auto kernel = state().kernels.Get(handle);
  const auto lock = Exclusively(kernel->mutex);
  Require(std::max({x, y, z}) <= kMaxThreads && x * y * z - 1 < kMaxThreads,
          "the group is empty or too large", ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION);
  kernel->group_size = {x, y, z};
  return ZE_RESULT_SUCCESS;
}

ze_result_t SetArgument(ze_kernel_handle_t handle, uint32_t index, size_t size, const void* value) {
  const auto kernel = state().kernels.Get(handle);
  const auto lock = Exclusively(kernel->mutex);
  Require(index < kernel->values.size(), "the kernel has no such parameter",
          ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX);
  const bool local = index == kernel->parameters.size();
  Require(local ? value == nullptr && size > 0 && size <= kLocalMemory
                : size == kernel->parameters[index].bytes,
          "the argument does not fit the parameter", ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE);
  std::vector<std::byte> bytes(size);
  if (value != nullptr) std::memcpy(bytes.data(), value, size);
  if (value != nullptr && kernel->parameters[index].kind == Parameter::Kind::kPointer) {
    uint64_t address = 0;
    std::memcpy(&address, value, size);
    const Context* owner = ContextAt(address);
    Require(owner == nullptr || owner == kernel->module->context.get(),
            "the memory is of another context");
    Require(address != 0 || !state().old, "a null pointer must be passed as no value");
  }
  kernel->values[index] = std::move(bytes);
  return ZE_RESULT_SUCCESS;
}

}  // namespace

KernelCall CallOf(ze_kernel_handle_t handle, const Context& context, int device,
                  const ze_group_count_t& groups, const std::shared_ptr<Engine>& engine,
                  uint64_t ticket) {
  const auto kernel = state().kernels.Get(handle);
  const auto lock = Exclusively(kernel->mutex);
  Require(kernel->module->context.get() == &context && kernel->module->device == device,
          "the kernel is of another context or device");
  Require(kernel->group_size.has_value(), "the group's size is not set");
  std::vector<const void*> arguments;
  for (const auto& value : kernel->values) {
    Require(value.has_value(), "an argument is not set");
    arguments.push_back(value->data());
  }
  Geometry geometry{{groups.groupCountX, groups.groupCountY, groups.groupCountZ},
                    *kernel->group_size};
  if (arguments.size() > kernel->parameters.size()) {
    geometry.shared_bytes = kernel->values.back()->size();
  }
  kernel->last_launches[engine] = ticket;
  return {kernel->twin, geometry, arguments.data(), state().memory, device};
}

}  // namespace acceld::fake::ze

FAKE_ZE_TABLE(Module, ze_module_dditable_t) {
  table->pfnCreate = FAKE_ZE_CALL(zeModuleCreate, CreateModule);
  table->pfnDestroy = FAKE_ZE_CALL(zeModuleDestroy, DestroyModule);
  return ZE_RESULT_SUCCESS;
}

FAKE_ZE_TABLE(ModuleBuildLog, ze_module_build_log_dditable_t) {
  table->pfnGetString = FAKE_ZE_CALL(zeModuleBuildLogGetString, GetLog);
  table->pfnDestroy = FAKE_ZE_CALL(zeModuleBuildLogDestroy, DestroyLog);
  return ZE_RESULT_SUCCESS;
}

FAKE_ZE_TABLE(Kernel, ze_kernel_dditable_t) {
  table->pfnCreate = FAKE_ZE_CALL(zeKernelCreate, CreateKernel);
  table->pfnDestroy = FAKE_ZE_CALL(zeKernelDestroy, DestroyKernel);
  table->pfnGetProperties = FAKE_ZE_CALL(zeKernelGetProperties, GetKernelProperties);
  table->pfnSetGroupSize = FAKE_ZE_CALL(zeKernelSetGroupSize, SetGroupSize);
  table->pfnSetArgumentValue = FAKE_ZE_CALL(zeKernelSetArgumentValue, SetArgument);
  return ZE_RESULT_SUCCESS;
}
