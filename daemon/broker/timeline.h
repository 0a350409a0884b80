// A timeline in the broker: who can still signal it, and its page for each tenant that holds it.
//
// Tenants share neither pages nor doorbells. The broker relays values and failures from the pages
// of those who may signal to the others, so a tenant that may only wait can mislead only itself.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <memory>
#include <optional>

#include "daemon/broker/object.h"
#include "proto/shm/timeline.h"

namespace acceld::broker {

class Timeline final : public Object {
 public:
  static constexpr v1::Kind kKind = v1::KIND_TIMELINE;

  Timeline(EventLoop& loop, uint64_t value) : loop_(loop), value_(value) {}

  // Calls `wake` when the broker changes the tenant's page under its sleepers, until the result is
  // destroyed. Needs Descriptors(tenant) to have succeeded.
  Undo Listen(const Tenant& tenant, Task wake);

  // Values already signalled stay reached, and an earlier failure stands.
  void Fail(shm::Failure failure);

  v1::Kind kind() const override { return kKind; }
  Undo Held(Rights rights) override;
  Result<Attachments> Descriptors(Tenant& tenant, Rights rights) override;

 private:
  struct Replica {
    Replica(Charge taken, posix::Fd file, posix::Mapping page, posix::Fd doorbell)
        : charge(std::move(taken)),
          fd(std::move(file)),
          shared(std::move(page), shm::Doorbell(std::move(doorbell))) {}

    Charge charge;
    posix::Fd fd;
    shm::Timeline shared;
    bool signals = false;
    bool knows_failure = false;
    Undo relay;
    absl::flat_hash_map<uint64_t, Task> listeners;
  };

  Result<Replica*> ReplicaFor(Tenant& tenant);
  void Gather();
  void Relay();

  EventLoop& loop_;
  uint64_t value_;
  std::optional<shm::Failure> failure_;
  std::map<const Tenant*, Replica> replicas_;
  uint64_t signallers_ = 0;
  uint64_t listener_serial_ = 0;
  Undo relay_again_;
};

}  // namespace acceld::broker
