#include "daemon/worker/scratch.h"

namespace acceld::worker {

Result<Import*> Scratch::MemoryOf(DeviceIndex device) {
  std::shared_ptr<Import>& memory = memory_[device];
  if (!memory) memory = Import::Scratch(context_, device, limits::kScratchBytes);
  // The next copy tries again.
  if (!memory->failure().ok()) return std::exchange(memory, nullptr)->failure();
  return memory->mapped() ? memory.get() : nullptr;
}

Result<std::optional<Scratch::Window>> Scratch::WindowOf(DeviceIndex device) {
  Import* common = TRY(MemoryOf(context_.devices.first_host()));
  if (common == nullptr) return std::nullopt;
  if (const auto pinned = common->AddressOn(device); pinned.ok()) {
    if (!*pinned) return std::nullopt;
    return Window{**pinned, common->address()};
  }
  const Import* own = TRY(MemoryOf(device));
  if (own == nullptr) return std::nullopt;
  return Window{own->address(), own->address()};
}

std::optional<ScratchPool::Lease> ScratchPool::Take(Context& context) {
  if (free_.empty()) {
    if (all_.size() == limits::kScratchAreas) return std::nullopt;
    free_.push_back(all_.emplace_back(std::make_unique<Scratch>(context)).get());
  }
  Lease lease{free_.back(), std::make_shared<Binding>()};
  free_.pop_back();
  lease.hold->released = WhenReleased([this, &context, scratch = lease.scratch] {
    free_.push_back(scratch);
    context.scheduler.WakeStalled();
  });
  return lease;
}

}  // namespace acceld::worker
