#include "clientlib/src/interop/stream.h"

#include <cstdio>
#include <cstdlib>

namespace acceld::client {
namespace {

shm::Failure FailureOf(const Status& status) { return {shm::Cause::kCommandFailed, status.code()}; }

// A driver's own exit handler may wait for its streams. This one is registered later, so it runs
// sooner.
void AbandonStreams() {
  if (Courier* courier = Courier::IfStarted()) courier->ForEachErrand(&Errand::Abandon);
}

}  // namespace

class Stream::Locked {
 public:
  explicit Locked(Stream& stream) : stream_(stream), lock_(stream.mutex_) {}
  Locked(const Locked&) = delete;
  ~Locked() {
    if (stream_.ended_.empty()) return;
    const std::deque<Operation> ended = std::exchange(stream_.ended_, {});
    lock_.unlock();
  }

  std::unique_lock<std::mutex>& lock() { return lock_; }

 private:
  Stream& stream_;
  std::unique_lock<std::mutex> lock_;
};

Result<std::shared_ptr<Stream>> Stream::Open(std::shared_ptr<Client> client,
                                             std::unique_ptr<backend::StreamLink> link) {
  [[maybe_unused]] static const int kRegistered = std::atexit(AbandonStreams);
  return std::make_shared<Stream>(std::move(client), *TRY(Courier::Get()), std::move(link));
}

Status Stream::Wait(const std::shared_ptr<Timeline>& timeline, uint64_t value) {
  const std::lock_guard appending(append_mutex_);
  {
    const Locked locked(*this);
    TRY(Report());
  }
  if (const Status connected = connection().CheckConnected(); !connected.ok()) {
    ++appended_;  // The failure starts here, and spares the signal before it.
    return Refuse(connected);
  }
  if (timeline->shared().HasReached(value)) return {};
  {
    const std::lock_guard lock(courier_.holds().mutex);
    ++courier_.holds().count;
  }
  const uint64_t step = ++appended_;
  if (const Status held = link_->Hold(step); !held.ok()) {
    --courier_.holds().count;
    return Refuse(held);
  }
  // Before the mark, whose call may block until the stream goes on.
  {
    const Locked locked(*this);
    waits_.push_back({step, timeline->ForWaiting(), value});
    EndWaits();
  }
  courier_.Notify(shared_from_this());
  if (const Status marked = Mark(step); !marked.ok()) {
    const Locked locked(*this);
    stranded_ = true;
    FailFrom(step, marked, FailureOf(marked));
    EndWaits();
  }
  const Locked locked(*this);
  return Report();
}

Status Stream::Signal(const std::shared_ptr<Timeline>& timeline, uint64_t value) {
  const std::lock_guard appending(append_mutex_);
  const uint64_t step = ++appended_;
  const Status connected = connection().CheckConnected();
  const Status marked = Refuse(connected.ok() ? Mark(step) : connected);
  Status outcome;
  {
    const Locked locked(*this);
    if (!failure_) TRY(marked);
    signals_.push_back({step, timeline, value});
    EndSignals();
    outcome = Report();
  }
  courier_.Notify(shared_from_this());
  return outcome;
}

Status Stream::Synchronize(Duration timeout) {
  const Deadline deadline = DeadlineAfter(timeout);
  std::unique_lock appending(append_mutex_);
  const uint64_t step = ++appended_;
  TRY(Refuse(Mark(step)));
  appending.unlock();
  {
    const Locked locked(*this);
    awaited_ = std::max(awaited_, step);
  }
  courier_.Notify(shared_from_this());

  Locked locked(*this);
  while (reached_ < step && !lost_) {
    const Deadline now = Clock::now();
    if (now >= deadline) {
      TRY(Report());
      return Fail(Code::kDeadlineExceeded, "after ", FormatDuration(timeout),
                  ", the stream's work has not completed");
    }
    if (changed_.wait_until(locked.lock(), std::min(deadline, now + kBetweenChecks)) ==
        std::cv_status::timeout) {
      // The courier cannot ask the driver while any stream is held.
      locked.lock().unlock();
      Check().Ignore();
      locked.lock().lock();
    }
  }
  return Report();
}

Status Stream::Check() {
  std::unique_lock lock(mutex_);
  const bool ask = !lost_ && reached_ < marked_;
  lock.unlock();
  const Status alive = ask ? link_->CheckAlive() : Status();
  Flush();
  const Locked locked(*this);
  if (!alive.ok()) Lose(alive);
  return Report();
}

void Stream::Close() {
  Flush();
  {
    const Locked locked(*this);
    closed_ = true;
    PrintUnreported();
    awaited_ = marked_;
    // Here and now, since the application may destroy its context next.
    if (reached_ == marked_ && !stranded_) link_ = nullptr;
  }
  courier_.Notify(shared_from_this());
}

Status Stream::Mark(uint64_t step) {
  std::unique_lock lock(mutex_);
  if (lost_) return Report();
  lock.unlock();
  TRY(link_->Mark(step));
  lock.lock();
  marked_ = step;
  return {};
}

// The loss of the device or of the connection fails the stream. Any other refusal leaves it as is.
Status Stream::Refuse(const Status& failure) {
  if (failure.ok()) return {};
  const Locked locked(*this);
  if (failure.code() == Code::kAborted) {
    Lose(failure);
  } else if (!connection().CheckConnected().ok()) {
    FailFrom(appended_, failure, FailureOf(failure));
  }
  return failure_ ? Report() : failure;
}

void Stream::FailFrom(uint64_t step, const Status& cause, shm::Failure passed_on) {
  if (!failure_) {
    failure_ = {cause.In("the stream has failed, and its later work ran without what it awaited"),
                passed_on, step};
  }
  failure_->step = std::min(failure_->step, step);
}

void Stream::Lose(const Status& cause) {
  if (lost_) return;
  EndSignals();
  if (!failure_) failure_ = {cause.In("the stream has failed"), FailureOf(cause), 0};
  failure_->step = 0;
  EndWaits();
  lost_ = true;
  EndSignals();
  changed_.notify_all();
}

bool Stream::EndWaits() {
  uint64_t released = 0;
  for (; !waits_.empty(); waits_.pop_front(), --courier_.holds().count) {
    Operation& wait = waits_.front();
    const Timeline::Arrival arrival = wait.timeline->ArrivalAt(wait.value);
    if (!failure_) {
      const bool settled = arrival.IsSettled();
      const Status connected = connection().CheckConnected();
      if (!settled && connected.ok()) break;
      // The failure is noted before the release, so before any mark behind it can be reached.
      if (!wait.timeline->shared().HasReached(wait.value)) {
        const Status outcome = connected.ok() ? arrival.Outcome() : connected;
        FailFrom(wait.step, outcome,
                 wait.timeline->shared().failure().value_or(FailureOf(outcome)));
      }
    } else if (!wait.timeline->shared().HasReached(wait.value)) {
      failure_->step = std::min(failure_->step, wait.step);
    }
    released = wait.step;
    ended_.push_back(std::move(wait));
  }
  if (released != 0) link_->Release(released);
  return released != 0;
}

bool Stream::EndSignals() {
  const uint64_t before = reached_;
  if (!lost_ && reached_ < marked_) reached_ = link_->Reached();
  bool stepped = reached_ != before;
  // In order, so that a failure spares the values that were signalled before it.
  for (; !signals_.empty(); signals_.pop_front(), stepped = true) {
    Operation& signal = signals_.front();
    if (failure_ && signal.step >= failure_->step) {
      signal.timeline->shared().FailShortOf(signal.value, failure_->passed_on);
    } else if (signal.step <= reached_) {
      signal.timeline->shared().Signal(signal.value);
    } else {
      break;
    }
    ended_.push_back(std::move(signal));
  }
  if (reached_ != before) changed_.notify_all();
  return stepped;
}

Status Stream::Report() {
  reported_ = failure_.has_value();
  return failure_ ? failure_->status : Status();
}

void Stream::PrintUnreported() {
  if (!failure_ || std::exchange(reported_, true)) return;
  std::fprintf(stderr, "libacceld: nobody checked a stream: %s\n",
               failure_->status.message().c_str());
}

bool Stream::Step() {
  const Locked locked(*this);
  const bool released = EndWaits();
  const bool signalled = EndSignals();
  if (closed_) PrintUnreported();
  return released || signalled;
}

void Stream::Flush() {
  if (Step()) courier_.Notify(shared_from_this());
}

bool Stream::IsIdle() {
  const std::lock_guard lock(mutex_);
  // Only an errand is abandoned, which is the last chance to tell of its failure.
  if (failure_ && !reported_) return false;
  return !stranded_ && waits_.empty() && signals_.empty() && (lost_ || reached_ >= awaited_);
}

Errand::Need Stream::NextNeed() {
  const std::lock_guard lock(mutex_);
  Need need;
  // Marks behind a hold cannot be reached.
  uint64_t hold = UINT64_MAX;
  if (!waits_.empty()) {
    const Operation& wait = waits_.front();
    hold = wait.step;
    need = {std::make_unique<Timeline::Arrival>(wait.timeline->ArrivalAt(wait.value)),
            wait.timeline};
  }
  need.polling = !lost_ && ((!signals_.empty() && signals_.front().step < hold) ||
                            (reached_ < awaited_ && reached_ + 1 < hold));
  return need;
}

void Stream::CheckDevice() {
  const std::lock_guard none_held(courier_.holds().mutex);
  if (courier_.holds().count != 0) return;
  const Locked locked(*this);
  if (lost_ || reached_ >= marked_) return;
  if (const Status alive = link_->CheckAlive(); !alive.ok()) Lose(alive);
}

void Stream::Abandon() {
  const Locked locked(*this);
  EndWaits();
  EndSignals();
  PrintUnreported();
  stranded_ = !lost_;
  reported_ = true;
  Lose(Fail(Code::kAborted, "the process is exiting"));
}

}  // namespace acceld::client
