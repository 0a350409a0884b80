#include "daemon/broker/timeline.h"

#include <algorithm>

namespace acceld::broker {

Undo Timeline::Listen(const Tenant& tenant, Task wake) {
  auto& listeners = replicas_.at(&tenant).listeners;
  listeners[++listener_serial_] = std::move(wake);
  return Undo([&listeners, serial = listener_serial_] { listeners.erase(serial); });
}

void Timeline::Fail(shm::Failure failure) {
  Gather();
  if (!failure_) failure_ = failure;
  Relay();
}

Undo Timeline::Held(Rights rights) {
  if (!rights.write) return {};
  ++signallers_;
  return Undo([this] {
    if (--signallers_ == 0) Fail({shm::Cause::kNoSignaller});
  });
}

Result<Attachments> Timeline::Descriptors(Tenant& tenant, Rights rights) {
  Replica& joined = *TRY(ReplicaFor(tenant));
  joined.signals |= rights.write;
  for (auto& [owner, replica] : replicas_) {
    if (replicas_.size() == 1 || !replica.signals || replica.relay) continue;
    replica.relay = TRY(loop_.Watch(replica.shared.doorbell().fd(), EPOLLIN | EPOLLET,
                                    [this](uint32_t) { Relay(); }));
  }
  Relay();
  return Attachments{SharedFd(shared_from_this(), &joined.fd),
                     SharedFd(shared_from_this(), &joined.shared.doorbell().descriptor())};
}

Result<Timeline::Replica*> Timeline::ReplicaFor(Tenant& tenant) {
  if (const auto found = replicas_.find(&tenant); found != replicas_.end()) return &found->second;
  Charge charge = TRY(tenant.TakeDescriptors(2));
  posix::Fd fd = TRY(posix::CreateProtocolMemory("acceld-timeline", sizeof(shm::TimelinePage)));
  posix::Mapping page = TRY(shm::Timeline::Map(fd.get()));
  posix::Fd doorbell = TRY(shm::Doorbell::Create());
  return &replicas_
              .try_emplace(&tenant, std::move(charge), std::move(fd), std::move(page),
                           std::move(doorbell))
              .first->second;
}

void Timeline::Gather() {
  if (failure_) return;
  for (auto& [tenant, replica] : replicas_) {
    if (replica.signals && !failure_) failure_ = replica.shared.failure();
  }
  // After the failures, so that no value signalled before one is missed.
  for (auto& [tenant, replica] : replicas_) {
    if (replica.signals) value_ = std::max(value_, replica.shared.Value());
  }
}

void Timeline::Relay() {
  Gather();
  bool missed = false;
  for (auto& [tenant, replica] : replicas_) {
    bool wake = replica.shared.Raise(value_);
    if (failure_ && !std::exchange(replica.knows_failure, true)) {
      replica.shared.SetFailure(*failure_);
      wake = true;
    }
    if (wake) {
      for (auto& [serial, listener] : replica.listeners) listener();
    }
    if (replica.relay && !failure_ && value_ < UINT64_MAX) {
      replica.shared.gate().Arm(value_ + 1);
      missed |= replica.shared.Value() > value_;
    }
  }
  // Not in a loop, which a quick signaller could keep going for ever.
  if (missed) relay_again_ = loop_.After(Duration::zero(), [this] { Relay(); });
}

}  // namespace acceld::broker
