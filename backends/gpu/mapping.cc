#include "backends/gpu/mapping.h"

#include "backends/gpu/memory.h"

namespace acceld::backend::gpu {
namespace {

class Mapping final : public DeviceMapping {
 public:
  Mapping(std::shared_ptr<const Context> context, std::unique_ptr<DeviceMemory> memory)
      : context_(std::move(context)), memory_(std::move(memory)) {}
  Mapping(const Mapping&) = delete;

  // The client's kernels may still be using the memory, and unmapping need not wait for them.
  ~Mapping() override { context_->Synchronize().Ignore(); }

  void* data() const override { return reinterpret_cast<void*>(memory_->address()); }
  int ordinal() const override { return context_->ordinal(); }

 private:
  std::shared_ptr<const Context> context_;
  std::unique_ptr<DeviceMemory> memory_;
};

}  // namespace

Result<std::unique_ptr<DeviceMapping>> Map(std::shared_ptr<const Context> context, int fd,
                                           uint64_t size, bool writable) {
  auto memory = TRY(DeviceMemory::Import(*context, fd, size, writable));
  return std::make_unique<Mapping>(std::move(context), std::move(memory));
}

}  // namespace acceld::backend::gpu
