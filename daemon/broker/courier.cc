#include "daemon/broker/courier.h"

#include "daemon/broker/buffer.h"

namespace acceld::broker {

Courier::~Courier() {
  v1::ToWorker message;
  message.set_client(Raw(session_));
  message.mutable_end_client();
  worker_->Call(
      message, {}, std::nullopt,
      [holds = std::move(holds_), ended = std::move(ended_)](const Worker::Answer&) mutable {
        const Latch all = WhenReleased([ended = std::move(ended)] {});
        for (auto& [handle, hold] : holds) Hold::Drop(std::move(hold), all);
      });
}

Status Courier::Copy(const v1::CopyOperands& request, const Hold& target, const Hold& source,
                     absl::AnyInvocable<void(const Status&)>& done) {
  const std::shared_ptr<Buffer> dst = target.As<Buffer>();
  if (!dst || !source.As<Buffer>())
    return Fail(Code::kInvalidArgument, "only buffers can be copied");
  TRY(dst->CheckShareable(false));
  holds_.emplace(Handle{request.target()}, target.Copy());
  holds_.emplace(Handle{request.source()}, source.Copy());
  v1::ToWorker message;
  message.set_client(Raw(session_));
  *message.mutable_copy() = request;
  worker_->Call(
      message, {}, std::nullopt,
      [self = shared_from_this(), done = std::move(done)](const Worker::Answer& answer) mutable {
        // Not kAborted, by which the client's worker would take its own driver for lost.
        const bool died = answer.status.code() == Code::kAborted;
        done(died ? Status(Code::kUnavailable, answer.status.message()) : answer.status);
      });
  return {};
}

Result<Attachments> Courier::Resolve(Handle handle, v1::ToWorker::Binding& binding) {
  const auto found = holds_.find(handle);
  if (found == holds_.end()) return Fail(Code::kNotFound, "no copy names handle ", Raw(handle));
  const std::shared_ptr<Buffer> buffer = found->second.As<Buffer>();
  binding.mutable_object()->mutable_rights()->set_write(found->second.rights().write);
  buffer->DescribeTo(binding);
  buffer->ImportedBy(worker_);
  return buffer->file();
}

void Courier::OnWorkerGone(shm::Failure /*failure*/, const std::string& /*message*/) {
  attachment_ = {};
}

}  // namespace acceld::broker
