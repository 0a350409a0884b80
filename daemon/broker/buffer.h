// A buffer in the broker: a descriptor, and the charge for it.
#pragma once

#include <memory>
#include <set>

#include "daemon/broker/device_table.h"
#include "daemon/broker/object.h"
#include "daemon/broker/worker.h"
#include "daemon/common/offload.h"

namespace acceld::broker {

class Buffer final : public Object {
 public:
  static constexpr v1::Kind kKind = v1::KIND_BUFFER;

  struct Parts {
    BufferId id;
    const Tenant* owner;
    const Device* device;
    uint64_t size;
    Charge memory;
    Charge descriptor;
    posix::Fd fd;
  };

  Buffer(Offload& offload, Parts parts) : offload_(offload), parts_(std::move(parts)) {}
  // The last close can take long, so it happens off the loop. The charge ends after it.
  ~Buffer() override;

  const Device& device() const { return *parts_.device; }
  uint64_t size() const { return parts_.size; }
  bool frozen() const { return frozen_; }

  // Whether the tenant's own processes may have the descriptor, which nothing but a seal makes
  // read-only. Its shared worker always may: no client's code runs there.
  bool MayMap(const Tenant& tenant, Rights rights) const {
    return &tenant == parts_.owner || rights.write || rights.map || sealed_;
  }

  // Remembers a worker that could write it, for Freeze.
  void ImportedBy(const std::shared_ptr<Worker>& worker);

  // Makes it read-only for every holder, for good.
  void Freeze(absl::AnyInvocable<void(Status)> done);

  v1::Kind kind() const override { return kKind; }
  Rights InEffect(Rights rights) const override;
  Result<Attachments> Descriptors(Tenant& tenant, Rights rights) override;
  void Describe(v1::Object& description) const override;
  void HoldUntilFreed(const Latch& latch) override { freed_ = latch; }

 private:
  Offload& offload_;
  Latch freed_;  // Destroyed after the parts.
  Parts parts_;
  bool frozen_ = false;
  bool sealed_ = false;
  std::set<std::weak_ptr<Worker>, std::owner_less<>> importers_;
};

}  // namespace acceld::broker
