// A timeline in the client. Safe across threads.
#pragma once

#include <memory>

#include "clientlib/src/client.h"
#include "proto/shm/timeline.h"

namespace acceld::client {

class Timeline : public std::enable_shared_from_this<Timeline> {
 public:
  class Arrival final : public Goal {
   public:
    Arrival(shm::Timeline& timeline, uint64_t value) : timeline_(timeline), value_(value) {}

    bool IsSettled() const override { return timeline_.HasReached(value_) || timeline_.failure(); }
    Status Outcome() const override { return timeline_.HasReached(value_) ? Status() : Failed(); }
    void Arm() const override { timeline_.gate().Arm(value_); }
    const shm::Doorbell& doorbell() const override { return timeline_.doorbell(); }
    std::string Describe() const override {
      return Cat("the timeline is at ", timeline_.Value(), ", short of ", value_);
    }

   private:
    Status Failed() const {
      // Only a process that scribbles on the page takes a failure back.
      const shm::Failure failure = timeline_.failure().value_or(shm::Failure{});
      return failure.ToStatus().In(Describe());
    }

    shm::Timeline& timeline_;
    uint64_t value_;
  };

  // The client keeps its right to signal for as long as a copy of the result lasts.
  static Result<std::shared_ptr<Timeline>> Open(Client& client, Grant grant) {
    auto hold = std::make_unique<Hold>(client.shared_from_this(), grant.handle);
    posix::Mapping page = TRY(shm::Timeline::Map(grant.fds.at(0).get()));
    const auto right = std::make_shared<Right>();
    right->timeline =
        std::make_shared<Timeline>(std::move(hold), std::move(page), std::move(grant));
    return std::shared_ptr<Timeline>(right, right->timeline.get());
  }

  // A share without that right, which would keep a wait from learning that no signaller is left.
  std::shared_ptr<Timeline> ForWaiting() { return shared_from_this(); }

  Timeline(std::unique_ptr<Hold> hold, posix::Mapping page, Grant grant)
      : hold_(std::move(hold)),
        connection_(hold_->client().connection()),
        can_signal_(grant.writable),
        shared_(std::move(page), shm::Doorbell(std::move(grant.fds.at(1)))) {}

  Connection& connection() const { return connection_; }
  Handle handle() const { return hold_->handle(); }
  bool can_signal() const { return can_signal_; }
  shm::Timeline& shared() { return shared_; }

  Status CheckCanSignal() const {
    if (can_signal_) return {};
    return Fail(Code::kPermissionDenied,
                "this client may only wait for the timeline: it was shared without `signal`");
  }

  Status Signal(uint64_t value) {
    TRY(connection_.CheckConnected());
    TRY(CheckCanSignal());
    shared_.Signal(value);
    // On a timeline that has failed, that did nothing.
    return ArrivalAt(value).Outcome();
  }

  Arrival ArrivalAt(uint64_t value) { return {shared_, value}; }

  Status Await(uint64_t value, Duration timeout) {
    return client::Await(connection_, ArrivalAt(value), waiters_, timeout);
  }

 private:
  struct Right {
    ~Right() {
      // With no other share the handle is about to be released, which does the same.
      if (timeline.use_count() > 1 && timeline->can_signal_) {
        timeline->hold_->client().StopSignalling(timeline->handle());
      }
    }
    std::shared_ptr<Timeline> timeline;
  };

  std::unique_ptr<Hold> hold_;
  Connection& connection_;
  bool can_signal_;
  shm::Timeline shared_;
  Shelf<shm::Waiter> waiters_;
};

}  // namespace acceld::client
