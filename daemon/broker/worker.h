// A worker process, as the broker sees it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <vector>

#include "acceld/v1/worker.pb.h"
#include "daemon/broker/notifier.h"
#include "daemon/broker/tenant.h"
#include "daemon/common/activity_log.h"
#include "daemon/common/children.h"
#include "daemon/common/counters.h"
#include "daemon/common/link.h"
#include "proto/base/ids.h"
#include "proto/posix/memory.h"
#include "proto/shm/failure.h"

namespace acceld::broker {

class Worker : public std::enable_shared_from_this<Worker> {
 public:
  // A client that has, or has had, a queue here.
  class User {
   public:
    // What a handle stands for, and its descriptors.
    virtual Result<Attachments> Resolve(Handle handle, v1::ToWorker::Binding& binding) = 0;
    // Has a copy done elsewhere, since the worker may not have its source. It either fails, or
    // takes `done` with it.
    virtual Status Fetch(const v1::CopyOperands& /*copy*/,
                         absl::AnyInvocable<void(const Status&)>& /*done*/) {
      return Fail(Code::kInternal, "nothing is withheld from this worker");
    }
    // The worker has gone, and has forgotten the user.
    virtual void OnWorkerGone(shm::Failure failure, const std::string& message) = 0;

   protected:
    ~User() = default;
  };

  struct Answer {
    Status status;
    std::vector<posix::Fd> fds{};
    // The worker died of something that need not have been this call.
    bool worth_repeating = false;
    v1::FoundKernel kernel{};
  };
  using OnAnswer = absl::AnyInvocable<void(Answer)>;

  struct Setup {
    EventLoop& loop;
    Children& children;
    const Program& program;
    const v1::ToWorker& configuration;
    Duration driver_timeout;
    uint64_t serial;
    // Called once, before any user or caller hears of it. A worker that was retired has not died.
    absl::AnyInvocable<void(const Worker&, bool died)> on_gone;
  };

  static Result<std::shared_ptr<Worker>> Start(Setup setup);

  pid_t pid() const { return pid_; }
  // Unlike a pid, never used again.
  uint64_t serial() const { return serial_; }
  const WorkerCounters& counters() const { return *counters_.As<WorkerCounters>(); }

  ActivityLog& activity() const { return *activity_.As<ActivityLog>(); }

  // `on_answer` is always called, and never from within Call. A worker that does not answer within
  // `patience` is taken to hang in a driver, and is killed. That time starts again while kernels
  // run, for which a driver may rightly wait, unless the call ends a client.
  void Call(const v1::ToWorker& message, Attachments fds, std::optional<Duration> patience,
            OnAnswer on_answer);

  // For a call that may touch this much memory.
  Duration PatienceFor(uint64_t bytes) const;

  // Until the result is destroyed, which the user does before it is.
  Undo Attach(ClientId client, User& user);

  // Keeps the worker from being stopped as idle, until the result is destroyed.
  Undo KeepBusy();

  // Ends it at once, whatever it is doing, because nobody needs it any more.
  void Retire() {
    if (link_) Stop({});
  }

  // Has its blocked queues look at their timelines again.
  void Notify() const { notifier_.Notify(); }

 private:
  struct PendingCall {
    OnAnswer on_answer;
    Undo busy;
    Undo timer;
  };

  explicit Worker(Setup& setup);
  Undo KillAfter(Duration patience, std::optional<uint64_t> renewed_call);
  std::string LastWords() const;
  void Dispatch(posix::Frame frame);
  void Resolve(const v1::FromWorker::Resolve& request);
  void Fetch(uint64_t call, const v1::FromWorker::Fetch& request);
  void Stop(const Status& reason);

  EventLoop& loop_;
  Duration driver_timeout_;
  absl::AnyInvocable<void(const Worker&, bool died)> on_gone_;
  uint64_t serial_;
  pid_t pid_ = 0;
  posix::Fd last_words_;
  Undo kill_;
  std::shared_ptr<Link> link_;  // Null once it has gone.
  Notifier notifier_;
  posix::Mapping counters_;
  posix::Mapping activity_;
  absl::flat_hash_map<uint64_t, PendingCall> calls_;
  uint64_t last_call_ = 0;
  absl::flat_hash_map<ClientId, User*> users_;
  uint64_t busy_ = 0;
  Undo idle_timer_;
};

}  // namespace acceld::broker
