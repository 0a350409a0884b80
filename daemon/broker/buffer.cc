#include "daemon/broker/buffer.h"

#include <fcntl.h>
#include <unistd.h>

#include "backends/host/layout.h"

namespace acceld::broker {
namespace {

// Takes the memfd's lock, which another holder can keep for long.
Status Seal(int fd, uint64_t size) {
  const char frozen = 1;
  const auto offset = static_cast<off_t>(backend::host::FrozenFlagOffset(size));
  if (pwrite(fd, &frozen, 1, offset) == 1)
    fcntl(fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE | F_SEAL_SEAL);
  // Both fail on a buffer that is sealed already, so only the outcome counts.
  const int seals = fcntl(fd, F_GET_SEALS);
  if (seals >= 0 && (seals & F_SEAL_FUTURE_WRITE) != 0) return {};
  return Fail(Code::kFailedPrecondition, "a holder of the buffer has prevented its sealing");
}

}  // namespace

Buffer::~Buffer() {
  if (device().is_host() && size() <= backend::host::kQuickBytes) return;
  offload_.Run([fd = std::move(parts_.fd)] {},
               [memory = std::move(parts_.memory), descriptor = std::move(parts_.descriptor),
                freed = std::move(freed_)]() mutable {
                 memory = {};
                 descriptor = {};
               });
}

void Buffer::ImportedBy(const std::shared_ptr<Worker>& worker) {
  std::erase_if(importers_, [](const std::weak_ptr<Worker>& old) { return old.expired(); });
  if (!frozen_) importers_.insert(worker);
}

void Buffer::Freeze(absl::AnyInvocable<void(Status)> done) {
  frozen_ = true;
  // The seal comes last, as it would fail a writable mapping that a worker is still making.
  const Latch told =
      WhenReleased([this, self = shared_from_this(), done = std::move(done)]() mutable {
        if (!device().is_host() || sealed_) return done({});
        offload_.Run([fd = parts_.fd.get(), size = size()] { return Seal(fd, size); },
                     [this, self, done = std::move(done)](const Status& status) mutable {
                       sealed_ = status.ok();
                       done(status);
                     });
      });
  v1::ToWorker message;
  message.set_freeze(Raw(parts_.id));
  for (const std::weak_ptr<Worker>& importer : importers_) {
    if (const std::shared_ptr<Worker> worker = importer.lock()) {
      worker->Call(message, {}, worker->PatienceFor(size()), [told](const Worker::Answer&) {});
    }
  }
}

Rights Buffer::InEffect(Rights rights) const {
  // Whoever could write it has had the descriptor.
  return {.write = rights.write && !frozen_, .map = rights.map || rights.write};
}

Result<Attachments> Buffer::Descriptors(Tenant& /*tenant*/, Rights /*rights*/) {
  return Attachments{SharedFd(shared_from_this(), &parts_.fd)};
}

void Buffer::Describe(v1::Object& description) const {
  description.set_device(device().id());
  description.set_size(size());
  description.set_buffer_id(Raw(parts_.id));
}

}  // namespace acceld::broker
