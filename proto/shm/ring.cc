#include "proto/shm/ring.h"

#include <cstring>

namespace acceld::shm {

Result<posix::Mapping> RingEnd::Map(int fd) {
  posix::Mapping memory = TRY(posix::Mapping::Create(fd, sizeof(RingLayout), true));
  memory.Populate(0, memory.size());
  return memory;
}

Status RingProducer::status() const {
  const std::optional<Failure> failed = failure();
  if (!failed) return {};
  failure_was_read_ = true;
  const auto& detail = ring_->header.detail;
  if (failed->cause != Cause::kCommandFailed || detail.front() == '\0') return failed->ToStatus();
  return {failed->code, std::string(detail.data(), strnlen(detail.data(), detail.size()))};
}

void RingConsumer::SetFailure(Failure failure, std::string_view detail) {
  detail.copy(ring_->header.detail.data(), ring_->header.detail.size());
  ring_->header.failure.Set(failure);
  client_doorbell_.Ring();
}

}  // namespace acceld::shm
