#include "daemon/worker/executor.h"

namespace acceld::worker {

using shm::Op;

Result<std::shared_ptr<Executor>> Executor::Start(Context& context, Owner& owner, RingParts ring,
                                                  Lane lane) {
  auto executor = std::make_shared<Executor>(context, owner, std::move(ring), std::move(lane));
  executor->doorbell_watch_ = TRY(
      context.loop.Watch(executor->ring_.doorbell().fd(), EPOLLIN | EPOLLET,
                         [&self = *executor](uint32_t) { self.context_.scheduler.Wake(self); }));
  context.scheduler.Wake(*executor);
  return executor;
}

Executor::Executor(Context& context, Owner& owner, RingParts ring, Lane lane)
    : context_(context),
      owner_(&owner),
      ring_(std::move(ring.memory), std::move(ring.worker_doorbell),
            std::move(ring.client_doorbell)),
      strand_(context, *this, lane.device) {
  strand_.pipeline().Adopt(std::move(lane));
}

uint64_t Executor::TakeTurn() { return idle_ && !ring_.HasNext() ? 0 : Work(); }

uint64_t Executor::Work() {
  uint64_t cost = 0;
  if (launching_) cost = owner_ != nullptr ? ContinueLaunch() : replay_->Drain();
  if (owner_ != nullptr && !fault_) {
    if (const Status status = Feed(cost); !status.ok()) FailCommand(status);
  }
  cost += strand_.Advance();
  ring_.End(strand_.pipeline().completed(), false);
  if (fault_ && owner_ != nullptr && strand_.drained()) [[unlikely]]
    cost += Skip();
  while (!fences_.empty() && fences_.begin()->first <= ring_.ended()) {
    // Out of the map first: the latch may close this very queue.
    const auto passed = fences_.extract(fences_.begin());
  }
  idle_ = !strand_.busy() && strand_.drained() && !launching_ && (!fault_ || fault_published_);
  return cost;
}

// Runs commands until the turn is over, or the next is not there or cannot go on yet. Flattened,
// since a small command costs less than passing it from one function to the next would.
[[gnu::flatten]] Status Executor::Feed(uint64_t& cost) {
  Bindings& bindings = owner_->bindings();
  const auto take_if_issued = [this](uint64_t spent) {
    if (spent > 0 && !strand_.busy()) Take(transfer_op_);
    return spent;
  };
  const auto begin = [&](const Command& command) -> Result<uint64_t> {
    if (!command.is_transfer()) return BeginOnTimeline(command);
    transfer_op_ = command.op();
    blocked_.reset();
    return take_if_issued(TRY(strand_.Begin(command)));
  };
  for (uint64_t spent = 1; spent > 0 && cost < kTurnCost && !strand_.pipeline().full();
       cost += spent) {
    if (strand_.busy()) {
      spent = take_if_issued(TRY(strand_.Continue()));
    } else if (launching_ || !ring_.HasNext()) {
      break;
    } else if (const shm::WireCommand wire = ring_.Peek(); wire.op <= Op::kSignal) [[likely]] {
      spent = TRY(Command::Check(wire, bindings, begin));
    } else {
      spent = TRY(BeginWithFollowers(ring_.Peek()));
      if (fault_) break;
    }
  }
  return {};
}

void Executor::Take(Op op) {
  blocked_.reset();
  ring_.Take(op);
  strand_.pipeline().Reached(ring_.taken());
}

void Executor::TakeGathered() {
  for (const shm::WireCommand& part : gathered_) Take(part.op);
}

// Blocking counts as work, so that the queue never sleeps before it has armed the wait.
uint64_t Executor::Block(Wait wait) {
  return std::exchange(blocked_, wait) == wait ? 0 : kCommandCost;
}

[[gnu::noinline]] Result<uint64_t> Executor::BeginOnTimeline(const Command& command) {
  if (command.op() == Op::kWait) {
    shm::Timeline& timeline = *command.target()->timeline;
    if (!timeline.HasReached(command.value())) {
      const std::optional<shm::Failure> failure = timeline.FailureBefore(command.value());
      if (!failure) return Block({command.target_handle(), command.value()});
      Fail({*failure});
      return uint64_t{0};
    }
  }
  Take(command.op());
  if (command.op() == Op::kSignal) strand_.pipeline().Signal(command.target(), command.value());
  return kCommandCost;
}

[[gnu::noinline]] Result<uint64_t> Executor::BeginWithFollowers(const shm::WireCommand& head) {
  Bindings& bindings = owner_->bindings();
  if (head.op == Op::kKernel) {
    blocked_.reset();
    TRY(Gather(head));
    const uint64_t cost = TRY(strand_.Launch(gathered_, bindings));
    if (cost > 0) TakeGathered();
    return cost;
  }
  if (head.op != Op::kUpdate && head.op != Op::kLaunch) return NoSuchOpcode(head.op);
  const BindingPtr* binding = TRY(bindings.Find(head.operands.target));
  if (binding == nullptr || !strand_.drained()) return uint64_t{0};
  const std::shared_ptr<Executable>& executable = (*binding)->executable;
  if (!executable) return acceld::Fail(Code::kInvalidArgument, "the handle is not an executable's");
  const uint64_t ticket = head.operands.operand;
  if (!TRY(executable->IsTurnOf(ticket))) return Block({head.operands.target, ticket});

  blocked_.reset();
  TRY(Gather(head));
  const shm::WireSpan followers = shm::WireSpan(gathered_).subspan(1);
  if (head.op == Op::kUpdate) {
    TRY(executable->Update(head.operands.offset, followers));
    TakeGathered();
    return kCommandCost * gathered_.size();
  }
  TRY(executable->BeginLaunch(followers));
  if (!replay_) replay_ = std::make_unique<Replay>(context_, *this);
  replay_->Start(executable);
  launching_ = true;
  return kCommandCost * gathered_.size() + ContinueLaunch();
}

Status Executor::Gather(const shm::WireCommand& head) {
  if (head.followers() > shm::kMostFollowers) {
    return acceld::Fail(Code::kInvalidArgument, "it has too many arguments");
  }
  gathered_.assign({head});
  for (uint32_t ahead = 1; ahead <= head.followers(); ++ahead)
    gathered_.push_back(ring_.Peek(ahead));
  return {};
}

uint64_t Executor::ContinueLaunch() {
  const uint64_t cost = replay_->TakeTurn(owner_->bindings());
  if (!replay_->finished()) return cost;
  launching_ = false;
  if (std::optional<Fault> fault = replay_->Finish()) {
    Fail(*std::move(fault));
  } else {
    TakeGathered();
  }
  return cost + 1;
}

uint64_t Executor::Skip() {
  uint64_t cost = 0;
  const shm::Failure failure = fault_->failure;
  if (!std::exchange(fault_published_, true)) ring_.SetFailure(failure, fault_->message);
  Bindings& bindings = owner_->bindings();
  const auto fail = [failure](const Command& signal) {
    signal.target()->timeline->FailShortOf(signal.value(), failure);
    return kCommandCost;
  };
  for (; cost < kTurnCost && ring_.HasNext(); cost += kCommandCost) {
    const shm::WireCommand wire = ring_.Peek();
    if (wire.op == Op::kSignal) {
      const Result<uint64_t> spent = Command::Check(wire, bindings, fail);
      if (spent.ok() && *spent == 0) break;
    } else if (wire.op == Op::kLaunch) {
      const BindingPtr* binding = bindings.FindReady(wire.operands.target);
      if (binding != nullptr && (*binding)->executable) {
        (*binding)->executable->Forfeit(wire.operands.operand, failure, bindings);
      }
    }
    ring_.Take(wire.op);
  }
  ring_.End(ring_.taken(), true);
  return cost;
}

template <typename Visit>
void Executor::ForEachWait(const Visit& visit) {
  const auto with_binding = [&](Handle handle, uint64_t value) {
    if (const BindingPtr* found = owner_->bindings().FindReady(handle)) visit(**found, value);
  };
  if (blocked_) with_binding(blocked_->handle, blocked_->value);
  if (launching_) replay_->ForEachWait(with_binding);
}

void Executor::PrepareToSleep() {
  strand_.WakeOnProgress();
  if (launching_) replay_->ForEachStrand([](Strand& strand) { strand.WakeOnProgress(); });
  if (owner_ == nullptr) return;
  ring_.Arm();
  bool on_timeline = false;
  Status watched;
  ForEachWait([&](Binding& binding, uint64_t value) {
    if (!binding.timeline || !watched.ok()) return;
    on_timeline = true;
    watched = owner_->WatchTimeline(binding);
    binding.timeline->gate().Arm(value);
  });
  if (!watched.ok()) FailCommand(watched);
  const bool stalled =
      launching_ ? !replay_->only_waits() : strand_.busy() || (!on_timeline && ring_.HasNext());
  if (stalled) context_.scheduler.Stall(*this);
  owner_->OnIdle();
}

void Executor::HoldUntilEnded(uint64_t sequence, Latch latch) {
  if (owner_ != nullptr && sequence > ring_.ended()) fences_.emplace(sequence, std::move(latch));
}

void Executor::HoldWhileUsing(const Import& buffer, const Latch& latch) {
  strand_.HoldWhileUsing(buffer, latch);
  if (launching_)
    replay_->ForEachStrand([&](Strand& strand) { strand.HoldWhileUsing(buffer, latch); });
}

bool Executor::AtRest() {
  if (!strand_.drained() || (launching_ && !replay_->only_waits())) return false;
  if (!blocked()) return !ring_.HasNext() && !strand_.busy();
  bool stuck = true;
  ForEachWait([&](Binding& binding, uint64_t value) {
    if (binding.timeline) {
      stuck &= !binding.timeline->HasReached(value) && !binding.timeline->failure();
    } else if (binding.executable) {
      const Result<bool> turn = binding.executable->IsTurnOf(value);
      stuck &= turn.ok() && !*turn;
    }
  });
  return stuck;
}

void Executor::FailCommand(const Status& status) {
  Fail(Fault::Of(Cat("command ", ring_.taken() + 1), status));
}

void Executor::Fail(Fault fault) {
  if (fault_) return;
  context_.scheduler.Wake(*this);
  // The launch comes back here once it has wound down.
  if (launching_) return replay_->Fail(std::move(fault));
  idle_ = false;
  fault_ = std::move(fault);
  strand_.Abandon();
  blocked_.reset();
}

void Executor::Close(Latch latch) {
  owner_ = nullptr;
  strand_.Abandon();
  blocked_.reset();
  doorbell_watch_ = {};
  closing = std::move(latch);
  // From here on the scheduler, or the wait for its work, holds the last reference.
  context_.scheduler.Wake(*this);
  std::exchange(fences_, {});
}

}  // namespace acceld::worker
