// Every wait in a client: blocking, with a timeout, or through a descriptor.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "clientlib/src/connection.h"
#include "clientlib/src/shelf.h"
#include "proto/shm/waiter.h"

namespace acceld::client {

// A timeline's value, or the end of a queue's command.
class Goal {
 public:
  virtual ~Goal() = default;

  // Whether it has been reached, or never will be.
  virtual bool IsSettled() const = 0;
  // Needs IsSettled().
  virtual Status Outcome() const = 0;

  virtual void Arm() const = 0;
  virtual const shm::Doorbell& doorbell() const = 0;

  // What is still missing, for a timeout's message.
  virtual std::string Describe() const = 0;
};

// `waiters` are for the goal's doorbell.
Status SleepFor(Connection& connection, const Goal& goal, Shelf<shm::Waiter>& waiters,
                Duration timeout);

// A template, so that the spinning makes no virtual call.
template <typename FinalGoal>
Status Await(Connection& connection, const FinalGoal& goal, Shelf<shm::Waiter>& waiters,
             Duration timeout) {
  TRY(connection.CheckUsable());
  const auto settled = [&goal] { return goal.IsSettled(); };
  if (settled() || (timeout != Duration::zero() && connection.spinner().Spin(settled))) {
    return goal.Outcome();
  }
  return SleepFor(connection, goal, waiters, timeout);
}

// Whether the goal has been reached.
Result<bool> Look(Connection& connection, const Goal& goal);

class Watch {
 public:
  // `owner` keeps the connection and what the goal refers to.
  Watch(std::shared_ptr<void> owner, Connection& connection, std::unique_ptr<Goal> goal,
        shm::Waiter waiter);

  Connection& connection() const { return connection_; }
  int fd() const { return waiter_.fd(); }

  // Whether the goal has been reached. If not, fd() becomes readable when it may have been.
  Result<bool> Check();

 private:
  std::shared_ptr<void> owner_;
  Connection& connection_;
  std::unique_ptr<Goal> goal_;
  std::mutex mutex_;
  shm::Waiter waiter_;
};

}  // namespace acceld::client
