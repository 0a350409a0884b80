#include "backends/level_zero/mapping.h"

#include "backends/level_zero/memory.h"

namespace acceld::backend::ze {
namespace {

class ZeMapping final : public DeviceMapping {
 public:
  ZeMapping(std::unique_ptr<const Context> context, Allocation allocation)
      : context_(std::move(context)), allocation_(std::move(allocation)) {}
  ZeMapping(const ZeMapping&) = delete;

  // The client's commands may still be using the memory, and zeMemFree does not wait for them.
  ~ZeMapping() override {
    if (!allocation_ || !context_->gpu().Has(ZE_MEMORY_FREE_POLICIES_EXT_NAME)) return;
    const ze_memory_free_ext_desc_t patient{ZE_STRUCTURE_TYPE_MEMORY_FREE_EXT_DESC, nullptr,
                                            ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_BLOCKING_FREE};
    context_->driver().zeMemFreeExt(context_->handle(), &patient, allocation_.release());
  }

  void* data() const override { return allocation_.get(); }
  int ordinal() const override { return context_->gpu().ordinal; }

 private:
  std::unique_ptr<const Context> context_;
  Allocation allocation_;
};

}  // namespace

Result<std::unique_ptr<DeviceMapping>> Map(std::string_view uuid, int fd, uint64_t size,
                                           void* context) {
  auto opened = TRY(Context::Open(TRY(Driver::Open()), uuid, context));
  Allocation allocation;
  if (size > 0) allocation = TRY(TRY(Allocator::Create(*opened)).Import(fd, size));
  return std::make_unique<ZeMapping>(std::move(opened), std::move(allocation));
}

Result<std::vector<std::string>> VisibleUuids() {
  return UuidsOf(TRY(VisibleGpus(TRY(Driver::Open()))));
}

}  // namespace acceld::backend::ze
