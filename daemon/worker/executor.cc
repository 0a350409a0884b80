#include "daemon/worker/executor.h"

namespace acceld::worker {
namespace {

using shm::Op;

// Queues take turns of about this cost, so they share the thread by bytes, not by commands. They
// share an accelerator by bytes too, as each has only two pieces' worth in flight.
constexpr uint64_t kTurnCost = 256 * kKiB;
// Of any command, beyond its bytes.
constexpr uint64_t kCommandCost = 256;
// However large it is, a piece holds the thread about this long: the rest is asynchronous.
constexpr uint64_t kGreatestPieceCost = 128 * kKiB;

}  // namespace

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
      pipeline_(context, *this, ring_, std::move(lane)),
      workplace_{context, pipeline_, pipeline_.device(), nullptr} {}

uint64_t Executor::TakeTurn() { return idle_ && !ring_.HasNext() ? 0 : Work(); }

uint64_t Executor::Work() {
  uint64_t cost = 0;
  if (owner_ != nullptr && !failure_) {
    if (const Status status = Feed(cost); !status.ok()) FailCommand(status);
  }
  if (transfer_) transfer_->Suspend();
  cost += pipeline_.Advance();
  if (failure_ && owner_ != nullptr && pipeline_.drained()) [[unlikely]]
    cost += Skip();
  while (!fences_.empty() && fences_.begin()->first <= ring_.ended()) {
    // Out of the map first: the latch may close this very queue.
    const auto passed = fences_.extract(fences_.begin());
  }
  idle_ = !transfer_ && pipeline_.drained() && (!failure_ || failure_published_);
  return cost;
}

// Runs commands until the turn is over, or the next is not there or cannot go on yet. Flattened,
// since a small command costs less than passing it from one function to the next would.
[[gnu::flatten]] Status Executor::Feed(uint64_t& cost) {
  Bindings& bindings = owner_->bindings();
  const auto begin = [this](const Command& command) -> Result<uint64_t> {
    if (!pipeline_.drained() || !TransferAtOnce(command, context_.counters)) return Begin(command);
    Take(command.op());
    return kCommandCost + command.whole().shape.block;
  };
  for (uint64_t spent = 1; spent > 0 && cost < kTurnCost && !pipeline_.full(); cost += spent) {
    if (transfer_) {
      spent = TRY(Continue());
    } else if (ring_.HasNext()) {
      spent = TRY(Command::Check(ring_.Peek(), bindings, begin));
    } else {
      break;
    }
  }
  return {};
}

void Executor::Take(Op op) {
  blocked_.reset();
  ring_.Take(op);
  pipeline_.Reached(ring_.taken());
}

[[gnu::noinline]] Result<uint64_t> Executor::Begin(const Command& command) {
  if (command.is_transfer()) {
    blocked_.reset();
    transfer_.emplace(command);
    transfer_op_ = command.op();
    return Continue();
  }
  if (command.op() == Op::kWait) {
    shm::Timeline& timeline = *command.target()->timeline;
    if (!timeline.HasReached(command.value())) {
      if (const auto failure = timeline.FailureBefore(command.value())) {
        Fail(*failure);
        return uint64_t{0};
      }
      // Blocking counts as work, so that the queue never sleeps before it has armed this wait.
      const Wait wait{command.target_handle(), command.value()};
      return std::exchange(blocked_, wait) == wait ? 0 : kCommandCost;
    }
  }
  Take(command.op());
  if (command.op() == Op::kSignal) pipeline_.Signal(command.target(), command.value());
  return kCommandCost;
}

[[gnu::noinline]] Result<uint64_t> Executor::Continue() {
  uint64_t bytes = 0;
  if (!transfer_->done()) {
    bytes = TRY(transfer_->Issue(workplace_));
    if (bytes == 0) return bytes;
  }
  if (transfer_->done()) {
    transfer_.reset();
    Take(transfer_op_);
  }
  const bool by_cpu = context_.devices.is_host(pipeline_.device());
  return kCommandCost + (by_cpu ? std::min(bytes, kGreatestPieceCost) : 0);
}

uint64_t Executor::Skip() {
  uint64_t cost = 0;
  if (!std::exchange(failure_published_, true)) ring_.SetFailure(*failure_, failure_detail_);
  const auto fail = [this](const Command& signal) {
    signal.target()->timeline->FailShortOf(signal.value(), *failure_);
    return kCommandCost;
  };
  for (; cost < kTurnCost && ring_.HasNext(); cost += kCommandCost) {
    const shm::WireCommand wire = ring_.Peek();
    if (wire.op == Op::kSignal) {
      const Result<uint64_t> spent = Command::Check(wire, owner_->bindings(), fail);
      if (spent.ok() && *spent == 0) break;
    }
    ring_.Take(wire.op);
  }
  ring_.End(ring_.taken(), true);
  return cost;
}

void Executor::PrepareToSleep() {
  pipeline_.WakeOnProgress();
  if (owner_ == nullptr) return;
  ring_.Arm();
  if (!blocked_ && (transfer_ || ring_.HasNext())) context_.scheduler.Stall(*this);
  if (Binding* timeline = BlockingTimeline()) {
    if (const Status watched = owner_->WatchTimeline(*timeline); watched.ok()) {
      timeline->timeline->gate().Arm(blocked_->value);
    } else {
      FailCommand(watched);
    }
  }
  owner_->OnIdle();
}

void Executor::HoldUntilEnded(uint64_t sequence, Latch latch) {
  if (owner_ != nullptr && sequence > ring_.ended()) fences_.emplace(sequence, std::move(latch));
}

void Executor::HoldWhileUsing(const Import& buffer, const Latch& latch) {
  if (transfer_ && transfer_->Uses(buffer)) return HoldUntilEnded(ring_.taken() + 1, latch);
  if (pipeline_.Uses(buffer)) HoldUntilEnded(ring_.taken(), latch);
}

Binding* Executor::BlockingTimeline() const {
  const BindingPtr* found = blocked_ ? owner_->bindings().FindReady(blocked_->timeline) : nullptr;
  return found != nullptr && (*found)->timeline ? found->get() : nullptr;
}

bool Executor::AtRest() {
  if (!pipeline_.drained()) return false;
  Binding* blocking = BlockingTimeline();
  if (blocking == nullptr) return !ring_.HasNext() && !transfer_;
  return !blocking->timeline->HasReached(blocked_->value) && !blocking->timeline->failure();
}

void Executor::FailCommand(const Status& status) {
  const std::string detail = Cat("command ", ring_.taken() + 1, " failed: ", status.message());
  const shm::Failure failure{shm::Cause::kCommandFailed, status.code()};
  if (status.code() == Code::kAborted) ring_.SetFailure(failure, detail);
  GiveUpIfDriverLost(status);
  Fail(failure, detail);
}

void Executor::Fail(shm::Failure failure, std::string detail) {
  if (failure_) return;
  idle_ = false;
  failure_ = failure;
  failure_detail_ = std::move(detail);
  transfer_.reset();
  blocked_.reset();
  context_.scheduler.Wake(*this);
}

void Executor::Close(Latch latch) {
  owner_ = nullptr;
  transfer_.reset();
  blocked_.reset();
  doorbell_watch_ = {};
  pipeline_.HoldUntilClosed(std::move(latch));
  // From here on the scheduler, or the wait for its work, holds the last reference.
  context_.scheduler.Wake(*this);
  std::exchange(fences_, {});
}

}  // namespace acceld::worker
