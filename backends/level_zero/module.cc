#include "backends/level_zero/module.h"

#include <algorithm>
#include <mutex>

#include "backends/launch_limits.h"
#include "backends/level_zero/spirv.h"

namespace acceld::backend::ze {
namespace {

// Without it the compiler may address a buffer with 32-bit offsets.
constexpr const char* kBuildFlags = "-ze-opt-greater-than-4GB-buffer-required";

constexpr size_t kShownLogBytes = 2048;

class ZeKernel final : public Kernel {
 public:
  ZeKernel(const Driver& driver, Owned<ze_kernel_handle_t> handle, const Prototype& prototype,
           const ze_kernel_properties_t& own, const ze_device_compute_properties_t& gpu)
      : driver_(driver),
        handle_(std::move(handle)),
        signature_(prototype.parameters),
        local_(prototype.local),
        required_block_{own.requiredGroupSizeX, own.requiredGroupSizeY, own.requiredGroupSizeZ},
        limits_{{gpu.maxGroupCountX, gpu.maxGroupCountY, gpu.maxGroupCountZ},
                {gpu.maxGroupSizeX, gpu.maxGroupSizeY, gpu.maxGroupSizeZ},
                gpu.maxTotalGroupSize,
                gpu.maxSharedLocalMemory - std::min(gpu.maxSharedLocalMemory, own.localMemSize)} {
    // A kernel that needs many registers gets fewer threads.
    const uint32_t own_threads = own.maxNumSubgroups * own.maxSubgroupSize;
    if (own_threads > 0) limits_.threads = std::min(limits_.threads, own_threads);
  }

  const Signature& signature() const override { return signature_; }

  Status Check(const Geometry& geometry) const override {
    const auto [x, y, z] = required_block_;
    if (x != 0 && geometry.block != required_block_) {
      return Fail(Code::kInvalidArgument, "the kernel was compiled for blocks of ", x, " x ", y,
                  " x ", z, " threads");
    }
    return limits_.Check(geometry);
  }

  Status Append(ze_command_list_handle_t list, const Launch& launch) const {
    const auto& [grid, block, shared_bytes] = launch.geometry;
    const std::lock_guard lock(mutex_);
    TRY(ZE_CALL(driver_, zeKernelSetGroupSize, handle_.get(), block[0], block[1], block[2]));
    for (uint32_t i = 0; i < launch.arguments.size(); ++i) {
      const std::span<const std::byte> value = launch.arguments[i];
      // Older drivers refuse a pointer to no allocation, unless it is passed as no value at all.
      const bool null = (*signature_)[i].kind == Parameter::Kind::kPointer &&
                        std::all_of(value.begin(), value.end(),
                                    [](std::byte part) { return part == std::byte{0}; });
      TRY(Set(local_ && i >= *local_ ? i + 1 : i, value.size(), null ? nullptr : value.data()));
    }
    if (local_) TRY(Set(*local_, std::max(shared_bytes, 1U), nullptr));
    const ze_group_count_t groups{grid[0], grid[1], grid[2]};
    return ZE_CALL(driver_, zeCommandListAppendLaunchKernel, list, handle_.get(), &groups, nullptr,
                   0, nullptr);
  }

 private:
  Status Set(uint32_t index, size_t size, const void* value) const {
    return ZE_CALL(driver_, zeKernelSetArgumentValue, handle_.get(), index, size, value);
  }

  const Driver& driver_;
  // The handle holds the next launch's arguments, and streams may end on threads of their own.
  mutable std::mutex mutex_;
  Owned<ze_kernel_handle_t> handle_;
  Signature signature_;
  std::optional<uint32_t> local_;
  std::array<uint32_t, 3> required_block_;  // Zeros if any will do.
  LaunchLimits limits_;
};

class ZeModule final : public Module {
 public:
  ZeModule(const Context& context, ze_module_handle_t handle, Prototypes prototypes)
      : context_(context),
        handle_(handle, context.driver().zeModuleDestroy),
        prototypes_(std::move(prototypes)) {}

  Result<std::unique_ptr<Kernel>> Find(const std::string& name) override {
    const auto found = prototypes_.find(name);
    if (found == prototypes_.end()) {
      return Fail(Code::kNotFound, "the module has no kernel ", Quote(name));
    }
    const Result<Prototype>& prototype = found->second;
    if (!prototype.ok()) return prototype.status().In(Cat("cannot use kernel ", Quote(name)));

    const Driver& driver = context_.driver();
    const ze_kernel_desc_t description{ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, name.c_str()};
    ze_kernel_handle_t created = nullptr;
    TRY(ZE_CALL(driver, zeKernelCreate, handle_.get(), &description, &created));
    Owned<ze_kernel_handle_t> kernel(created, driver.zeKernelDestroy);
    ze_kernel_properties_t own{ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
    TRY(ZE_CALL(driver, zeKernelGetProperties, created, &own));
    ze_device_compute_properties_t gpu{ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
    TRY(ZE_CALL(driver, zeDeviceGetComputeProperties, context_.device(), &gpu));
    return std::make_unique<ZeKernel>(driver, std::move(kernel), *prototype, own, gpu);
  }

 private:
  const Context& context_;
  Owned<ze_module_handle_t> handle_;
  Prototypes prototypes_;
};

// The start of it, fit to be shown.
Result<std::string> TextOf(const Driver& driver, ze_module_build_log_handle_t log) {
  size_t size = 0;
  TRY(ZE_CALL(driver, zeModuleBuildLogGetString, log, &size, nullptr));
  std::string text(size, '\0');
  TRY(ZE_CALL(driver, zeModuleBuildLogGetString, log, &size, text.data()));
  return Printable(text.substr(0, std::min(text.find('\0'), kShownLogBytes)));
}

}  // namespace

Result<std::unique_ptr<Module>> LoadModule(const Context& context, const Image& image) {
  Prototypes prototypes = TRY(ReadSpirv(image.bytes));
  const Driver& driver = context.driver();
  const ze_module_desc_t description{
      .stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
      .format = ZE_MODULE_FORMAT_IL_SPIRV,
      .inputSize = image.bytes.size(),
      .pInputModule = reinterpret_cast<const uint8_t*>(image.bytes.data()),
      .pBuildFlags = kBuildFlags};
  ze_module_handle_t module = nullptr;
  ze_module_build_log_handle_t written = nullptr;
  const Status built = ZE_CALL(driver, zeModuleCreate, context.handle(), context.device(),
                               &description, &module, &written);
  const Owned<ze_module_build_log_handle_t> log(written, driver.zeModuleBuildLogDestroy);
  if (built.ok()) return std::make_unique<ZeModule>(context, module, std::move(prototypes));
  const std::string text = log ? TRY(TextOf(driver, log.get())) : "";
  return Fail(built.code(), built.message(), text.empty() ? "" : "; the build log: ", text);
}

Status AppendLaunch(ze_command_list_handle_t list, const Launch& launch) {
  return static_cast<const ZeKernel*>(launch.kernel)->Append(list, launch);
}

}  // namespace acceld::backend::ze
