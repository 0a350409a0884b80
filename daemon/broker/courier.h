// Copies that a tenant's shared worker does for one of its clients with kernels, out of another
// tenant's buffers. The client may copy from those, but its own worker may not have them.
//
// It is a session of its own in the shared worker, which keeps the buffers mapped between copies.
// The session ends, and they are let go, once the courier is destroyed; a copy under way keeps it.
#pragma once

#include <map>
#include <memory>

#include "daemon/broker/object.h"
#include "daemon/broker/worker.h"

namespace acceld::broker {

class Courier final : public Worker::User, public std::enable_shared_from_this<Courier> {
 public:
  Courier(std::shared_ptr<Worker> worker, ClientId session)
      : worker_(std::move(worker)),
        session_(session),
        attachment_(worker_->Attach(session, *this)),
        busy_(worker_->KeepBusy()) {}
  ~Courier();

  // False once its worker has gone.
  bool usable() const { return static_cast<bool>(attachment_); }
  bool Holds(Handle handle) const { return holds_.contains(handle); }

  // `target` and `source` are the client's holds under the request's handles.
  Status Copy(const v1::CopyOperands& request, const Hold& target, const Hold& source,
              absl::AnyInvocable<void(const Status&)>& done);

  // Holds `latch` until the buffers have been let go.
  void HoldUntilEnded(const Latch& latch) { ended_.push_back(latch); }

  Result<Attachments> Resolve(Handle handle, v1::ToWorker::Binding& binding) override;
  void OnWorkerGone(shm::Failure failure, const std::string& message) override;

 private:
  std::shared_ptr<Worker> worker_;
  ClientId session_;
  Undo attachment_;
  Undo busy_;
  std::map<Handle, Hold> holds_;
  std::vector<Latch> ended_;
};

}  // namespace acceld::broker
