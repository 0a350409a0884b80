#include "proto/shm/ring.h"

#include <cstring>

namespace acceld::shm {

void RingHeader::SetFailure(Failure cause, std::string_view message) {
  if (failure.Get()) return;
  message.copy(detail.data(), detail.size());
  failure.Set(cause);
}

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
  if (detail.front() == '\0') return failed->ToStatus();
  return {failed->code, std::string(detail.data(), strnlen(detail.data(), detail.size()))};
}

void RingConsumer::SetFailure(Failure failure, std::string_view detail) {
  ring_->header.SetFailure(failure, detail);
  client_doorbell_.Ring();
}

}  // namespace acceld::shm
