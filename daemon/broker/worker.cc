#include "daemon/broker/worker.h"

#include "daemon/common/errors.h"
#include "daemon/common/log.h"

namespace acceld::broker {

Worker::Worker(Setup& setup)
    : loop_(setup.loop),
      driver_timeout_(setup.driver_timeout),
      on_gone_(std::move(setup.on_gone)),
      serial_(setup.serial) {}

Result<std::shared_ptr<Worker>> Worker::Start(Setup setup) {
  const std::shared_ptr<Worker> worker(new Worker(setup));
  posix::Fd counters = TRY(posix::CreateProtocolMemory("acceld-counters", sizeof(WorkerCounters)));
  worker->counters_ = TRY(posix::Mapping::Create(counters.get(), sizeof(WorkerCounters), false));
  posix::Fd activity = TRY(posix::CreateProtocolMemory("acceld-activity", sizeof(ActivityLog)));
  worker->activity_ = TRY(posix::Mapping::Create(activity.get(), sizeof(ActivityLog), true));
  posix::Fd notices = TRY(worker->notifier_.Open());

  auto [ours, theirs] = TRY(posix::SocketPair());
  worker->last_words_ = std::move(ours);

  Children::Child child = TRY(
      setup.children.Spawn(setup.program, {}, std::array{theirs.get()}, [](const std::string& how) {
        // That is how the broker ends one, and Stop has said why.
        if (!how.ends_with("SIGKILL")) Log(Level::kWarning, "a worker ", how);
      }));
  worker->pid_ = child.pid;
  worker->kill_ = std::move(child.kill);
  Worker* self = worker.get();
  worker->link_ =
      TRY(Link::Open(setup.loop, std::move(child.socket),
                     {.max_body_bytes = limits::kRequestBytes,
                      .trusted = true,
                      .on_frame = [self](posix::Frame frame) { self->Dispatch(std::move(frame)); },
                      .on_end =
                          [self](const Status&) {
                            self->Stop(Fail(Code::kAborted, self->LastWords(), "the worker (pid ",
                                            self->pid_, ") died"));
                          }}));
  worker->link_->Send(
      0, setup.configuration,
      {Share(std::move(counters)), Share(std::move(activity)), Share(std::move(notices))});
  const Undo idle_from_now = worker->KeepBusy();
  return worker;
}

void Worker::Call(const v1::ToWorker& message, Attachments fds, std::optional<Duration> patience,
                  OnAnswer on_answer) {
  if (!link_) {
    return loop_.Post([on_answer = std::move(on_answer)]() mutable {
      on_answer({Fail(Code::kAborted, "the worker has gone")});
    });
  }
  PendingCall call{std::move(on_answer), KeepBusy(), {}};
  ++last_call_;
  if (patience) {
    call.timer =
        KillAfter(*patience, message.has_end_client() ? std::nullopt : std::optional(last_call_));
  }
  calls_.emplace(last_call_, std::move(call));
  link_->Send(last_call_, message, std::move(fds));
}

Undo Worker::KillAfter(Duration patience, std::optional<uint64_t> renewed_call) {
  const uint64_t ended_before = counters().kernels_ended.value();
  return loop_.After(patience, [=, this] {
    if (renewed_call && counters().kernels_begun.value() != ended_before) {
      calls_.at(*renewed_call).timer = KillAfter(patience, renewed_call);
      return;
    }
    Stop(Fail(Code::kDeadlineExceeded, "the worker (pid ", pid_, ") did not answer within ",
              FormatDuration(patience), " and was killed"));
  });
}

// As the start of a message.
std::string Worker::LastWords() const {
  std::array<char, 512> words{};
  const ssize_t size = recv(last_words_.get(), words.data(), words.size(), MSG_DONTWAIT);
  return size > 0 ? Printable({words.data(), static_cast<size_t>(size)}) + ", so " : "";
}

Duration Worker::PatienceFor(uint64_t bytes) const {
  return driver_timeout_ + limits::kDriverTimePerGiB * static_cast<int64_t>(bytes / kGiB);
}

Undo Worker::Attach(ClientId client, User& user) {
  users_[client] = &user;
  return Undo([self = shared_from_this(), client] { self->users_.erase(client); });
}

Undo Worker::KeepBusy() {
  ++busy_;
  idle_timer_ = {};
  return Undo([self = shared_from_this()] {
    if (--self->busy_ > 0 || !self->link_) return;
    self->idle_timer_ =
        self->loop_.After(limits::kWorkerIdleTime, [raw = self.get()] { raw->Retire(); });
  });
}

void Worker::Dispatch(posix::Frame frame) {
  v1::FromWorker message;
  message.ParseFromString(frame.body);
  if (message.has_resolve()) return Resolve(message.resolve());
  if (message.has_fetch()) return Fetch(frame.call, message.fetch());
  auto call = calls_.extract(frame.call);
  if (!call) return;
  Status status = frame.lost_fds
                      ? Fail(Code::kResourceExhausted, "the daemon is out of descriptors")
                      : FromMessage(message.done());
  call.mapped().on_answer({std::move(status), std::move(frame.fds), false, message.kernel()});
}

void Worker::Resolve(const v1::FromWorker::Resolve& request) {
  const auto user = users_.find(ClientId{request.client()});
  if (user == users_.end()) return;
  v1::ToWorker message;
  message.set_client(request.client());
  v1::ToWorker::Binding& binding = *message.mutable_binding();
  binding.mutable_object()->set_handle(request.handle());
  Result<Attachments> fds = user->second->Resolve(Handle{request.handle()}, binding);
  *binding.mutable_error() = ToMessage(fds.status());
  link_->Send(0, message, fds.ok() ? *std::move(fds) : Attachments{});
}

void Worker::Fetch(uint64_t call, const v1::FromWorker::Fetch& request) {
  absl::AnyInvocable<void(const Status&)> answer = [link = std::weak_ptr(link_),
                                                    call](const Status& status) {
    v1::ToWorker message;
    *message.mutable_fetched() = ToMessage(status);
    if (const std::shared_ptr<Link> open = link.lock()) open->Send(call, message);
  };
  const auto user = users_.find(ClientId{request.client()});
  const Status status = user == users_.end() ? Fail(Code::kCancelled, "the client has ended")
                                             : user->second->Fetch(request.copy(), answer);
  if (!status.ok()) answer(status);
}

void Worker::Stop(const Status& reason) {
  const std::shared_ptr<Worker> self = shared_from_this();
  kill_ = {};
  std::exchange(link_, nullptr)->Close();
  idle_timer_ = {};
  if (reason.ok()) {
    Log(Level::kInfo, "stopping a worker that is no longer needed (pid ", pid_, ")");
  } else {
    Log(Level::kWarning, reason.message());
  }
  on_gone_(*this, !reason.ok());

  // Users first: their timelines must fail for this cause before the calls release them.
  const shm::Failure failure{shm::Cause::kWorkerDied, Code::kAborted, static_cast<uint32_t>(pid_)};
  const std::string message =
      Cat(reason.message(), "; buffers are intact, and a new queue gets a new worker");
  while (!users_.empty()) users_.extract(users_.begin()).mapped()->OnWorkerGone(failure, message);
  for (auto& [number, call] : std::exchange(calls_, {})) {
    call.on_answer({Status(Code::kAborted, reason.message()), {}, reason.code() == Code::kAborted});
  }
}

}  // namespace acceld::broker
