#include "clientlib/src/queue.h"

#include <algorithm>

namespace acceld::client {

Queue::Queue(std::shared_ptr<Connection> connection, Grant grant, posix::Mapping ring)
    : connection_(std::move(connection)),
      handle_(grant.handle),
      worker_(grant.worker),
      device_(std::move(grant.device)),
      ring_(std::move(ring), shm::Doorbell(std::move(grant.fds.at(1))),
            shm::Doorbell(std::move(grant.fds.at(2)))) {}

Status Queue::AwaitRoom(std::unique_lock<std::mutex>& lock) {
  while (!ring_.HasRoom()) {
    lock.unlock();
    TRY(Reserve(1, kForever));
    lock.lock();
  }
  return {};
}

Status Queue::Refusal() const { return ring_.status().In("the queue has failed"); }

Status Queue::SubmitAll(shm::WireSpan commands, const Effects& effects) {
  while (!TRY(TrySubmitAll(commands, effects))) TRY(Reserve(commands.size(), kForever));
  return {};
}

Result<bool> Queue::TrySubmitAll(shm::WireSpan commands, const Effects& effects) {
  TRY(connection_->CheckConnected());
  const std::lock_guard lock(mutex_);
  // In this order, since the room may be that of commands which a failure has skipped.
  const bool has_room = ring_.HasRoom(commands.size());
  if (ring_.failure()) return Refusal();
  if (!has_room) return false;
  const uint64_t last = ring_.submitted() + commands.size();
  for (size_t i = 0; i < commands.size(); ++i) {
    written_[(last - i) % shm::kRingSlots] =
        i < effects.written.size() ? effects.written[i] : BufferId{};
  }
  if (effects.footprint != nullptr) Remember(last, *effects.footprint);
  ring_.PushAll(commands);
  return true;
}

void Queue::Remember(uint64_t sequence, const std::shared_ptr<Footprint::Version>& footprint) {
  if (!launches_.empty() && launches_.back().footprint == footprint) {
    launches_.back().sequence = sequence;
    return;
  }
  while (!launches_.empty() && ring_.HasCompleted(launches_.front().sequence)) {
    launches_.pop_front();
  }
  launches_.push_back({sequence, footprint});
}

template <typename Predicate>
uint64_t Queue::FindLaunch(const Predicate& wanted) const {
  for (auto launch = launches_.rbegin();
       launch != launches_.rend() && !ring_.HasCompleted(launch->sequence); ++launch) {
    if (wanted(*launch->footprint)) return launch->sequence;
  }
  return 0;
}

Status Queue::Reserve(uint32_t commands, Duration timeout) {
  if (commands > shm::kRingSlots) {
    return Fail(Code::kInvalidArgument, "a queue holds at most ", shm::kRingSlots, " commands");
  }
  return Await(std::max(submitted() + commands, shm::kRingSlots) - shm::kRingSlots, timeout);
}

uint64_t Queue::LastUseOf(Handle handle, Use use) {
  const std::lock_guard lock(mutex_);
  const uint64_t command = ring_.FindUnfinished([&](uint64_t, const shm::WireCommand& candidate) {
    if (use == Use::kSignal && candidate.op != shm::Op::kSignal) return false;
    return handle == handle_ || candidate.Names(handle);
  });
  const uint64_t launch = FindLaunch([&](const Footprint::Version& footprint) {
    return footprint.Has(use == Use::kSignal ? Footprint::kSignalled : Footprint::kUsed,
                         Raw(handle));
  });
  const uint64_t last = std::max(command, launch);
  return ring_.HasEnded(last) || ring_.abandoned() ? 0 : last;
}

uint64_t Queue::LastWriteTo(BufferId buffer) {
  const std::lock_guard lock(mutex_);
  const uint64_t command = ring_.FindUnfinished([&](uint64_t sequence, const shm::WireCommand&) {
    return written_[sequence % shm::kRingSlots] == buffer;
  });
  return std::max(command, FindLaunch([&](const Footprint::Version& footprint) {
                    return footprint.Has(Footprint::kWritten, Raw(buffer));
                  }));
}

std::vector<BufferId> Queue::SilentlyLostWrites() {
  const std::lock_guard lock(mutex_);
  std::vector<BufferId> buffers;
  if (!ring_.failure() || ring_.failure_was_read()) return buffers;
  ring_.FindUnfinished([&](uint64_t sequence, const shm::WireCommand&) {
    buffers.push_back(written_[sequence % shm::kRingSlots]);
    return false;
  });
  std::unordered_set<BufferId> launched;
  FindLaunch([&](const Footprint::Version& footprint) {
    footprint.CollectWritten(launched);
    return false;
  });
  buffers.insert(buffers.end(), launched.begin(), launched.end());
  return buffers;
}

}  // namespace acceld::client
