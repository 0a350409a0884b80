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

  // Of memory that a client had already. It has a file or a handle, in place of Parts::fd.
  struct Registration {
    SharedFd file;
    v1::NativeMemory native;
    bool writable;
  };

  Buffer(Offload& offload, Parts parts, Registration registration)
      : offload_(offload),
        parts_(std::move(parts)),
        frozen_(!registration.writable),
        registration_(std::move(registration)) {}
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

  // Whether a token, or with `by_name` a name, may stand for it.
  Status CheckShareable(bool by_name) const;

  // Its descriptor, if it has one.
  Result<Attachments> file();
  // What a worker needs beside that.
  void DescribeTo(v1::ToWorker::Binding& binding) const;

  // Takes registered memory away from every holder, since its owner has let go.
  void End();

  // Remembers a worker that has it, for Freeze and End.
  void ImportedBy(const std::shared_ptr<Worker>& worker);

  // Makes it read-only for every holder, for good.
  void Freeze(absl::AnyInvocable<void(Status)> done);

  v1::Kind kind() const override { return kKind; }
  Rights InEffect(Rights rights) const override;
  Result<Attachments> Descriptors(Tenant& /*tenant*/, Rights /*rights*/) override { return file(); }
  void Describe(v1::Object& description) const override;
  void HoldUntilFreed(const Latch& latch) override { freed_ = latch; }

 private:
  // `told` is held until all have answered.
  void TellImporters(const v1::ToWorker& message, bool impatient, const Latch& told);

  Offload& offload_;
  Latch freed_;  // Destroyed after the parts.
  Parts parts_;
  bool frozen_ = false;
  bool sealed_ = false;
  std::optional<Registration> registration_;
  bool ended_ = false;
  std::set<std::weak_ptr<Worker>, std::owner_less<>> importers_;
};

}  // namespace acceld::broker
