#include "daemon/broker/buffer.h"

#include <fcntl.h>
#include <unistd.h>

#include "backends/host/layout.h"
#include "daemon/common/errors.h"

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
  if (registration_) return;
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
  if (!frozen_ || registration_) importers_.insert(worker);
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
  TellImporters(message, true, told);
}

void Buffer::End() {
  ended_ = true;
  ForgetSecrets();
  registration_->file = nullptr;
  v1::ToWorker message;
  message.set_revoke(Raw(parts_.id));
  TellImporters(message, false, std::make_shared<const Undo>(std::move(parts_.memory)));
}

void Buffer::TellImporters(const v1::ToWorker& message, bool impatient, const Latch& told) {
  for (const std::weak_ptr<Worker>& importer : importers_) {
    if (const std::shared_ptr<Worker> worker = importer.lock()) {
      worker->Call(message, {},
                   impatient ? std::optional(worker->PatienceFor(size())) : std::nullopt,
                   [told](const Worker::Answer&) {});
    }
  }
}

Status Buffer::CheckShareable(bool by_name) const {
  if (!registration_) return {};
  if (ended_) return RegistrationEnded();
  if (by_name) {
    return Fail(
        Code::kFailedPrecondition,
        "registered memory ends with its owner, which a name would outlive: copy it to a buffer");
  }
  if (registration_->file) return {};
  return Fail(Code::kFailedPrecondition,
              "freeing a driver's plain allocation would fault whoever else used it, so only its "
              "owner's queues can: copy it to a buffer");
}

void Buffer::DescribeTo(v1::ToWorker::Binding& binding) const {
  Describe(*binding.mutable_object());
  binding.set_device(Raw(device().index()));
  binding.set_frozen(frozen_);
  if (registration_ && !registration_->file) *binding.mutable_native() = registration_->native;
}

Rights Buffer::InEffect(Rights rights) const {
  // Whoever could write it has had the descriptor.
  return {.write = rights.write && !frozen_, .map = rights.map || rights.write};
}

Result<Attachments> Buffer::file() {
  if (!registration_) return Attachments{SharedFd(shared_from_this(), &parts_.fd)};
  if (ended_) return RegistrationEnded();
  return registration_->file ? Attachments{registration_->file} : Attachments{};
}

void Buffer::Describe(v1::Object& description) const {
  description.set_device(device().id());
  description.set_size(size());
  description.set_registered(registration_.has_value());
  description.set_buffer_id(Raw(parts_.id));
}

}  // namespace acceld::broker
