#include "clientlib/src/wait.h"

namespace acceld::client {
namespace {

Status TimedOut(const Goal& goal, Duration timeout) {
  return Fail(Code::kDeadlineExceeded, "after ", FormatDuration(timeout), ", ", goal.Describe());
}

}  // namespace

Status SleepFor(Connection& connection, const Goal& goal, Shelf<shm::Waiter>& waiters,
                Duration timeout) {
  if (timeout == Duration::zero())
    return TRY(Look(connection, goal)) ? Status() : TimedOut(goal, timeout);
  const Deadline deadline = DeadlineAfter(timeout);
  std::optional<shm::Waiter> waiter = waiters.Take();
  if (!waiter) waiter = TRY(shm::Waiter::Create(goal.doorbell(), connection.notices()));

  bool settled = false;
  do {
    goal.Arm();
    // A waiter that has seen the hang-up would not see it again, so it is not put back.
    if (!goal.IsSettled() && !waiter->Sleep(deadline)) {
      const Status gone = connection.OnHangUp();
      return goal.IsSettled() ? goal.Outcome() : gone;
    }
    settled = goal.IsSettled();
  } while (!settled && (deadline == kNever || Clock::now() < deadline));
  waiters.Put(*std::move(waiter));
  return settled ? goal.Outcome() : TimedOut(goal, timeout);
}

Result<bool> Look(Connection& connection, const Goal& goal) {
  TRY(connection.CheckUsable());
  if (!goal.IsSettled()) {
    // Somebody who only polls must still learn that the daemon has died.
    const Status alive = connection.Probe();
    if (!goal.IsSettled()) return alive.ok() ? Result<bool>(false) : alive;
  }
  TRY(goal.Outcome());
  return true;
}

Watch::Watch(std::shared_ptr<void> owner, Connection& connection, std::unique_ptr<Goal> goal,
             shm::Waiter waiter)
    : owner_(std::move(owner)),
      connection_(connection),
      goal_(std::move(goal)),
      waiter_(std::move(waiter)) {
  Check().status().Ignore();
}

Result<bool> Watch::Check() {
  if (connection_.forked()) return connection_.CheckUsable();
  const std::lock_guard lock(mutex_);
  if (!waiter_.Sleep(Deadline())) connection_.OnHangUp().Ignore();
  goal_->Arm();
  Result<bool> reached = Look(connection_, *goal_);
  if (!reached.ok() || *reached) waiter_.StayReadable();
  return reached;
}

}  // namespace acceld::client
