#include "backends/hip/module.h"

#include "backends/gpu/errors.h"
#include "backends/hip/code_object.h"
#include "backends/hip/metadata.h"
#include "backends/launch_limits.h"

namespace acceld::backend::hip {
namespace {

class HipKernel final : public Kernel {
 public:
  HipKernel(FunctionHandle function, Signature signature, const LaunchLimits& limits)
      : function_(function), signature_(std::move(signature)), limits_(limits) {}

  FunctionHandle function() const { return function_; }
  const Signature& signature() const override { return signature_; }

  Status Check(const Geometry& geometry) const override {
    TRY(limits_.Check(geometry));
    // The hardware counts a grid in threads, in 32 bits.
    for (size_t axis = 0; axis < geometry.grid.size(); ++axis) {
      const uint64_t threads = uint64_t{geometry.grid[axis]} * geometry.block[axis];
      if (threads <= UINT32_MAX) continue;
      return Fail(Code::kInvalidArgument, "the grid has ", threads, " threads along ", "xyz"[axis],
                  ", and the device allows at most ", UINT32_MAX);
    }
    return {};
  }

 private:
  FunctionHandle function_;
  Signature signature_;
  LaunchLimits limits_;
};

class HipModule final : public Module {
 public:
  // The bytes are copied because the runtime opens by name any file that an image is mapped from,
  // which fails for a memfd.
  HipModule(const Context& context, std::span<const std::byte> code, Metadata metadata)
      : context_(context), code_(code.begin(), code.end()), metadata_(std::move(metadata)) {}
  HipModule(const HipModule&) = delete;

  ~HipModule() override {
    if (handle_ != nullptr) HIP_CALL_ON(context_, hipModuleUnload, handle_).Ignore();
  }

  Status Load() { return HIP_CALL_ON(context_, hipModuleLoadData, &handle_, code_.data()); }

  const std::string& target() const { return metadata_.target; }

  Result<std::unique_ptr<Kernel>> Find(const std::string& name) override {
    const auto found = metadata_.kernels.find(name);
    if (found == metadata_.kernels.end()) return gpu::NoSuchKernel(name);
    FunctionHandle function = nullptr;
    TRY(HIP_CALL_ON(context_, hipModuleGetFunction, &function, handle_, name.c_str()));
    return std::make_unique<HipKernel>(function, found->second, TRY(LimitsOf(function)));
  }

 private:
  Result<LaunchLimits> LimitsOf(FunctionHandle function) const {
    int threads = 0;
    int shared_bytes = 0;
    TRY(HIP_CALL_ON(context_, hipFuncGetAttribute, &threads, kKernelMaxThreads, function));
    TRY(HIP_CALL_ON(context_, hipFuncGetAttribute, &shared_bytes, kKernelMaxSharedBytes, function));
    LaunchLimits limits{
        {}, {}, static_cast<uint32_t>(threads), static_cast<uint32_t>(shared_bytes)};
    constexpr std::array kGrid = {kMaxGridX, kMaxGridY, kMaxGridZ};
    constexpr std::array kBlock = {kMaxBlockX, kMaxBlockY, kMaxBlockZ};
    for (size_t axis = 0; axis < kGrid.size(); ++axis) {
      limits.grid[axis] = TRY(Attribute(context_.runtime(), context_.ordinal(), kGrid[axis]));
      limits.block[axis] = TRY(Attribute(context_.runtime(), context_.ordinal(), kBlock[axis]));
    }
    return limits;
  }

  const Context& context_;
  std::vector<std::byte> code_;
  Metadata metadata_;
  ModuleHandle handle_ = nullptr;
};

}  // namespace

// The runtime is offered one code object after another, and not the bundle, so that it alone judges
// which suits the GPU, and yet the signatures are known to be those of the one that it took.
Result<std::unique_ptr<Module>> LoadModule(const Context& context,
                                           std::span<const std::byte> image) {
  std::string targets;
  Status refusal;
  for (const CodeObject& object : TRY(CodeObjectsIn(image))) {
    auto module =
        std::make_unique<HipModule>(context, object.bytes, TRY(ReadMetadata(object.metadata)));
    refusal = module->Load();
    if (refusal.ok()) return module;
    if (refusal.code() != Code::kInvalidArgument) return refusal;
    targets += Cat(targets.empty() ? "" : ", ", module->target());
  }
  return refusal.In(Cat("the module, built for ", Quote(targets), ", does not suit this GPU"));
}

FunctionHandle FunctionOf(const Kernel& kernel) {
  return static_cast<const HipKernel&>(kernel).function();
}

}  // namespace acceld::backend::hip
