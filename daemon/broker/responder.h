// The way back for one request, whatever carried it.
#pragma once

#include <utility>

#include "acceld/v1/control.pb.h"
#include "daemon/common/errors.h"
#include "daemon/common/link.h"

namespace acceld::broker {

// Every request gets exactly one reply: a responder that is dropped says that it was cancelled.
class Responder {
 public:
  using Sink = absl::AnyInvocable<void(const v1::Reply&, Attachments)>;

  explicit Responder(Sink sink) : sink_(std::move(sink)) {}
  Responder(Responder&& other) noexcept : sink_(std::exchange(other.sink_, nullptr)) {}
  ~Responder() {
    if (sink_) Refuse(Fail(Code::kCancelled, "the client has ended"));
  }

  void Send(const v1::Reply& reply, Attachments fds = {}) {
    std::exchange(sink_, nullptr)(reply, std::move(fds));
  }

  // Does nothing with a status that is OK, so that it can take what a handler returns.
  void Refuse(const Status& status) {
    if (status.ok()) return;
    v1::Reply reply;
    *reply.mutable_error() = ToMessage(status);
    Send(reply);
  }

  // Replies with success once the result has been released.
  Latch Later() {
    return WhenReleased([moved = std::move(*this)]() mutable { moved.Send({}); });
  }

 private:
  Sink sink_;
};

}  // namespace acceld::broker
