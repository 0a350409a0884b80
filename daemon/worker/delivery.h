// One copy that the broker has asked for on behalf of a client of another worker
// (broker/courier.h).
#pragma once

#include "daemon/worker/strand.h"

namespace acceld::worker {

class Delivery final : public Driver {
 public:
  // `done` is called once nothing of the copy is in flight. `bindings` must last until then.
  Delivery(Context& context, Bindings& bindings, const shm::Operands& copy,
           absl::AnyInvocable<void(const Status&)> done)
      : context_(context),
        bindings_(bindings),
        copy_{shm::Op::kCopy, copy},
        done_(std::move(done)),
        strand_(context, *this, context.devices.first_host()) {}

  uint64_t TakeTurn() override {
    if (!done_) return 0;
    uint64_t cost = 0;
    if (!outcome_ && !strand_.pipeline().full()) {
      const auto begin = [this](const Command& command) { return strand_.Begin(command); };
      const Result<uint64_t> spent =
          strand_.busy() ? strand_.Continue() : Command::Check(copy_, bindings_, begin);
      GiveUpIfDriverLost(spent.status());
      if (!spent.ok()) strand_.Abandon();
      cost = spent.ok() ? *spent : 1;
      if (cost > 0 && !strand_.busy()) outcome_ = spent.status();
    }
    cost += strand_.Advance();
    if (outcome_ && strand_.drained()) std::exchange(done_, nullptr)(*outcome_);
    return cost;
  }

  void PrepareToSleep() override {
    strand_.WakeOnProgress();
    if (done_) context_.scheduler.Stall(*this);
  }

  Strand& strand() { return strand_; }

 private:
  Context& context_;
  Bindings& bindings_;
  shm::WireCommand copy_;
  absl::AnyInvocable<void(const Status&)> done_;
  Strand strand_;
  std::optional<Status> outcome_;  // Once no more is to be issued.
};

}  // namespace acceld::worker
