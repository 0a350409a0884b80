#include "clientlib/src/queue.h"

namespace acceld::client {

Queue::Queue(std::shared_ptr<Connection> connection, Grant grant, posix::Mapping ring)
    : connection_(std::move(connection)),
      handle_(grant.handle),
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

Status Queue::Reserve(uint32_t commands, Duration timeout) {
  if (commands > shm::kRingSlots) {
    return Fail(Code::kInvalidArgument, "a queue holds at most ", shm::kRingSlots, " commands");
  }
  return Await(std::max(submitted() + commands, shm::kRingSlots) - shm::kRingSlots, timeout);
}

uint64_t Queue::LastUseOf(Handle handle, std::optional<shm::Op> only) {
  const std::lock_guard lock(mutex_);
  const uint64_t last = ring_.FindUnfinished([&](uint64_t, const shm::WireCommand& command) {
    if (only && command.op != *only) return false;
    return handle == handle_ || command.operands.target == handle ||
           command.operands.source == handle;
  });
  return ring_.HasEnded(last) || ring_.abandoned() ? 0 : last;
}

uint64_t Queue::LastWriteTo(BufferId buffer) {
  const std::lock_guard lock(mutex_);
  return ring_.FindUnfinished([&](uint64_t sequence, const shm::WireCommand&) {
    return written_[sequence % shm::kRingSlots] == buffer;
  });
}

std::vector<BufferId> Queue::SilentlyLostWrites() {
  const std::lock_guard lock(mutex_);
  std::vector<BufferId> buffers;
  if (!ring_.failure() || ring_.failure_was_read()) return buffers;
  ring_.FindUnfinished([&](uint64_t sequence, const shm::WireCommand&) {
    buffers.push_back(written_[sequence % shm::kRingSlots]);
    return false;
  });
  return buffers;
}

}  // namespace acceld::client
