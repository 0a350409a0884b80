#include "clientlib/src/client.h"

#include <algorithm>

#include "clientlib/src/stager.h"

namespace acceld::client {

Hold::~Hold() {
  memory = {};
  client_->Release(handle_);
}

Client::Client(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

Client::~Client() = default;

Result<std::shared_ptr<const DeviceList>> Client::Devices() {
  Requests* requests = TRY(connection_->Ask());
  std::unique_lock lock(mutex_);
  if (devices_) return devices_;
  lock.unlock();
  auto devices = std::make_shared<DeviceList>();
  TRY(requests->ListDevices([&](const acceld_device_info& device) { devices->Add(device); }));
  lock.lock();
  return devices_ = std::move(devices);
}

std::shared_ptr<Hold> Client::KeepBuffer(Handle handle) {
  auto hold = std::make_shared<Hold>(shared_from_this(), handle);
  const std::lock_guard lock(mutex_);
  if (!connection_->ended()) buffers_[handle] = hold;
  return hold;
}

void Client::DropBuffer(Handle handle) {
  std::unique_lock lock(mutex_);
  const auto found = buffers_.find(handle);
  const std::shared_ptr<Hold> dropped =
      found == buffers_.end() ? nullptr : std::move(found->second);
  lock.unlock();
}

Result<std::shared_ptr<Queue>> Client::OpenQueue(const char* device) {
  Grant grant = TRY(TRY(connection_->Ask())->CreateQueue(device));
  Result<posix::Mapping> ring = shm::RingEnd::Map(grant.fds.at(0).get());
  if (!ring.ok()) {
    Release(grant.handle);
    return ring.status();
  }
  auto queue = std::make_shared<Queue>(connection_, std::move(grant), *std::move(ring));
  const std::lock_guard lock(mutex_);
  queues_.push_back({queue});
  return queue;
}

void Client::CloseQueue(const Queue& queue) {
  Release(queue.handle());
  const std::lock_guard lock(mutex_);
  for (QueueRecord& record : queues_) record.closed |= record.queue.get() == &queue;
  std::erase_if(queues_, [this](const QueueRecord& record) {
    if (!record.closed || record.queue->LastUseOf(record.queue->handle()) != 0) return false;
    for (const BufferId buffer : record.queue->SilentlyLostWrites()) {
      lost_writes_.emplace(buffer, record.queue->status());
    }
    return true;
  });
}

Status Client::AwaitWrites(BufferId buffer, Duration timeout) {
  TRY(connection_->CheckUsable());
  std::unique_lock lock(mutex_);
  if (const auto lost = lost_writes_.extract(buffer)) return lost.mapped();
  const std::vector<QueueRecord> queues = queues_;
  lock.unlock();
  const Deadline deadline = DeadlineAfter(timeout);
  for (const QueueRecord& record : queues) {
    const Duration left =
        deadline == kNever ? kForever : std::max(deadline - Clock::now(), Duration::zero());
    TRY(record.queue->Await(record.queue->LastWriteTo(buffer), left));
  }
  return {};
}

std::unique_ptr<Stager> Client::TakeStager() { return stagers_.Take().value_or(nullptr); }

void Client::PutBack(std::unique_ptr<Stager> stager) {
  // After Disconnect nothing would ever take it down, and it keeps the client alive.
  const std::lock_guard lock(mutex_);
  if (connection_->ended() || stagers_.size() >= limits::kIdleStagers) return;
  stagers_.Put(std::move(stager));
}

void Client::Release(Handle handle) {
  std::vector<Fence> fences;
  std::vector<Fence> signals;
  {
    const std::lock_guard lock(mutex_);
    if (connection_->ended() && !std::binary_search(kept_.begin(), kept_.end(), handle)) return;
    buffers_.erase(handle);
    for (const QueueRecord& record : queues_) {
      const uint64_t last = record.queue->LastUseOf(handle);
      if (last == 0) continue;
      fences.push_back({record.queue->handle(), last});
      signals.push_back(
          {record.queue->handle(), record.queue->LastUseOf(handle, Queue::Use::kSignal)});
    }
  }
  // It fails only when the daemon has gone, and the handle with it.
  connection_->requests().Release(handle, fences, signals).Ignore();
}

void Client::StopSignalling(Handle timeline) {
  std::vector<Fence> signals;
  {
    const std::lock_guard lock(mutex_);
    if (connection_->ended()) return;
    for (const QueueRecord& record : queues_) {
      const uint64_t last = record.queue->LastUseOf(timeline, Queue::Use::kSignal);
      if (last != 0) signals.push_back({record.queue->handle(), last});
    }
  }
  connection_->requests().StopSignalling(timeline, signals).Ignore();
}

void Client::Disconnect() {
  std::unique_lock lock(mutex_);
  if (!connection_->End()) return;
  auto buffers = std::exchange(buffers_, {});
  for (const auto& [handle, hold] : buffers) {
    if (hold.use_count() != 1) kept_.push_back(handle);
  }
  std::sort(kept_.begin(), kept_.end());
  lock.unlock();

  // Unmapped first, so that the memory is really back when the daemon says so.
  while (stagers_.Take()) {
  }
  buffers.clear();
  connection_->requests().Goodbye(kept_).Ignore();
  lock.lock();
  queues_.clear();
}

}  // namespace acceld::client
