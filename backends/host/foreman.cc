#include "backends/host/foreman.h"

#include <sched.h>

#include <algorithm>

namespace acceld::backend::host {
namespace {

using std::chrono::microseconds;

// How long a thread works before it looks after others, by its reach. The first is less than a
// chunk of a copy, and keeps small jobs from piling up.
constexpr std::array<Duration, 3> kTurn = {microseconds(6), microseconds(40), microseconds(100)};

// Such parts go back to the dispatcher in batches, since its state has to change caches each time.
constexpr Duration kTinyPart = microseconds(5);

// Fewer chunks of a copy are done by the time a thread has woken.
constexpr uint64_t kChunksPerWake = 4;

// Kernels count as stuck if none has begun for this long. It doubles with each look.
constexpr Duration kFirstPatience = microseconds(500);
constexpr Duration kMostPatience = microseconds(8000);

}  // namespace

bool Foreman::Shift::expects_more() const {
  return reach_ != Reach::kCopies && foreman_.backlog_.weight() > Duration::zero();
}

void Foreman::Shift::TakeTurn() {
  foreman_.Work(Caller::kWorkforce, reach_);
  // A client that wakes while every core is copying gets this one now, not a time slice later.
  // It also means that this thread seldom loses its core while others wait for its chunk.
  if (reach_ == Reach::kCopies) sched_yield();
}

void Foreman::Start() {
  backlog_.Dispatch(Reach::kCopies, kTurn[0]);
  Recruit(Caller::kStream, Reach::kCopies);
}

bool Foreman::Copy() { return Work(Caller::kStream, Reach::kCopies); }

bool Foreman::WantsLoan() {
  if (backlog_.available(Reach::kBriefKernels) == 0) return backlog_.is_at_kernel();
  // Streams that each have work for one thread would otherwise all queue for the same.
  if (backlog_.weight() >= kWakeTime / std::max<int64_t>(backlog_.length(), 1) &&
      !workforce_.BookLoan(this)) {
    workforce_.runners().Join();
    Offer(workforce_.runners(), running_, 1);
  }
  return true;
}

void Foreman::RunBriefKernels() {
  workforce_.BeginLoan();
  Work(Caller::kStream, Reach::kBriefKernels);
}

bool Foreman::Work(Caller caller, Reach reach) {
  const bool runner = reach == Reach::kLongKernels;
  if (runner) ++runners_;
  const Duration turn = kTurn[static_cast<size_t>(reach)];
  Duration spent{};
  while (true) {
    spent += backlog_.Dispatch(reach, turn);
    // Before the next part, which may never end.
    Recruit(caller, reach);
    if (spent >= turn) break;
    Duration part{};
    do {
      part = backlog_.RunPart(reach);
      spent += part;
    } while (part > Duration::zero() && part < kTinyPart && spent < turn &&
             backlog_.available(Reach::kBriefKernels) > 1);
    if (part == Duration::zero() && !backlog_.needs_dispatch(reach)) break;
  }
  if (runner) --runners_;
  return spent > Duration::zero();
}

// Calls for as many threads as the parts on offer would repay. The caller will take one itself, if
// it can; the ring thread does so in Lend.
void Foreman::Recruit(Caller caller, Reach reach) {
  const uint64_t chunks = backlog_.available(Reach::kCopies);
  const uint64_t brief = backlog_.available(Reach::kBriefKernels);
  const uint64_t lengthy = backlog_.available(Reach::kLongKernels);
  if (chunks + brief + lengthy == 0) return;
  const uint64_t repaid = backlog_.weight() / kWakeTime;

  if (const uint64_t wanted = std::min(chunks, repaid) / kChunksPerWake; wanted > 0) {
    Crew& copiers = workforce_.copiers();
    if (caller == Caller::kStream) copiers.Join();
    if (copiers.on_duty() > 0) Offer(copiers, copying_, wanted);
  }

  uint64_t wanted = lengthy + std::min(brief, std::max<uint64_t>(repaid, 1));
  if (wanted > 0 && (brief > 0 || reach == Reach::kLongKernels)) --wanted;
  if (wanted == 0) return;
  Crew& runners = workforce_.runners();
  if (caller == Caller::kStream && lengthy == 0) runners.Join();
  if (caller == Caller::kStream && lengthy > 0) runners.Leave();
  if (runners_ < runners.on_duty()) Offer(runners, running_, wanted);
}

void Foreman::Offer(Crew& crew, Shift& shift, uint64_t wanted) {
  crew.Offer({shared_from_this(), &shift}, wanted);
}

void Foreman::Await(uint64_t mark) {
  Duration patience = kFirstPatience;
  Deadline next_look = has_kernels_ ? Clock::now() + patience : kNever;
  uint64_t pulse = backlog_.pulse();
  while (backlog_.reached() < mark) {
    const uint32_t seen = backlog_.news();
    const bool copied = Copy();
    if (next_look != kNever && Clock::now() >= next_look) {
      // The one kernel that a spare thread begins is no sign of life.
      const uint64_t before = std::exchange(pulse, backlog_.pulse());
      if (pulse <= before && Unstick()) ++pulse;
      patience = std::min(2 * patience, kMostPatience);
      next_look = Clock::now() + patience;
    }
    CallRunners();
    if (!copied) backlog_.Sleep(mark, seen, next_look);
  }
}

// Whatever the estimates say: things are slow, and the ring thread may not come again.
void Foreman::CallRunners() {
  const uint64_t wanted = backlog_.available(Reach::kBriefKernels) +
                          backlog_.available(Reach::kLongKernels) +
                          (backlog_.is_at_kernel() ? 1 : 0);
  Crew& runners = workforce_.runners();
  runners.Leave();
  if (wanted == 0) return;
  runners.List({shared_from_this(), &running_});
  Offer(runners, running_, wanted);
}

// Returns whether it started a spare thread. A kernel's own blocks do not wait for each other, so
// one thread is enough for each kernel.
bool Foreman::Unstick() {
  if (backlog_.Relieve() || !running_.ready()) return false;
  if (runners_ > 0 && !backlog_.has_unbegun_kernel()) return false;
  const bool started = workforce_.StartSpare([self = shared_from_this()] {
    while (self->Work(Caller::kWorkforce, Reach::kLongKernels)) {
    }
  });
  if (!started) running_.TakeTurn();
  return started;
}

}  // namespace acceld::backend::host
