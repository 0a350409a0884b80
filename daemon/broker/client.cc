#include "daemon/broker/client.h"

#include "daemon/broker/buffer.h"
#include "daemon/broker/timeline.h"
#include "proto/base/names.h"
#include "proto/shm/ring.h"

namespace acceld::broker {
namespace {

Status NoSuchHandle(Handle handle) {
  return Fail(Code::kNotFound, "this client holds no such handle (", Raw(handle), ")");
}

Status LostWithWorker(Code code) {
  return Fail(code, "the module or executable was lost with its worker: make it again");
}

void DescribeHold(const Hold& hold, v1::Object& description) {
  description.set_kind(hold.object().kind());
  description.mutable_rights()->set_write(hold.rights().write);
  description.mutable_rights()->set_map(hold.rights().map);
  hold.object().Describe(description);
}

}  // namespace

Result<posix::Fd> Client::Greet(const v1::HelloRequest& hello) {
  const v1::Isolation& isolation = hello.isolation();
  if (!isolation.group().empty()) TRY(CheckName(isolation.group()).In("the group"));
  posix::Fd notices = TRY(notifier_.Open());
  const bool alone = isolation.kernels() && isolation.group().empty();
  worker_key_ = {peer_.tenant, isolation.group(), alone ? id_ : ClientId{}};
  membership_ = workers_.Join(worker_key_);
  kernel_timeout_ = std::max(Duration(isolation.kernel_timeout_ns()), Duration::zero());
  program_ = Printable(hello.program().substr(0, limits::kNameBytes));
  observer_ = hello.observer();
  greeted_ = true;
  return notices;
}

Result<std::pair<Handle, Client::Entry*>> Client::NewEntry() {
  if (ended_) return Fail(Code::kCancelled, "the client has ended");
  auto entry = std::make_unique<Entry>();
  entry->of_client = TRY(handle_allowance_.Take());
  entry->of_tenant = TRY(tenant().handles.Take());
  do {
    last_handle_ = last_handle_ % kLastHandle + 1;
  } while (entries_.contains(Handle{last_handle_}));
  const Handle handle{last_handle_};
  return std::pair(handle, (entries_[handle] = std::move(entry)).get());
}

Result<Attachments> Client::Add(Hold hold, v1::Object& description, Undo ownership) {
  // An accelerator's descriptor is of no use until the client maps it.
  const std::shared_ptr<Buffer> buffer = hold.As<Buffer>();
  Attachments fds;
  if (!buffer || (buffer->device().is_host() && buffer->MayMap(tenant(), hold.rights()))) {
    fds = TRY(hold.object().Descriptors(tenant(), hold.rights()));
  }
  Charge doorbell = buffer ? Charge() : TRY(tenant().TakeDescriptors(1));
  const auto [handle, entry] = TRY(NewEntry());
  entry->descriptors = std::move(doorbell);
  entry->counted = buffer ? CountBuffer(*buffer, buffer->size()) : Count(timelines_, 1);
  description.set_handle(Raw(handle));
  DescribeHold(hold, description);
  description.set_withheld(IsWithheld(hold));
  if (const std::shared_ptr<Timeline> timeline = hold.As<Timeline>()) {
    entry->listening = timeline->Listen(tenant(), [this, &in_worker = entry->in_worker] {
      notifier_.Notify();
      if (in_worker) worker_->Notify();
    });
  }
  entry->ownership = std::move(ownership);
  entry->hold.emplace(std::move(hold));
  return fds;
}

bool Client::IsWithheld(const Hold& hold) const {
  const std::shared_ptr<Buffer> buffer = hold.As<Buffer>();
  return buffer && worker_key_.runs_kernels() && !buffer->MayMap(tenant(), hold.rights());
}

Charge Client::CountBuffer(const Object& buffer, uint64_t size) {
  if (++buffer_handles_[&buffer] == 1) held_bytes_ += size;
  return Charge([this, key = &buffer, size] {
    if (--buffer_handles_[key] > 0) return;
    buffer_handles_.erase(key);
    held_bytes_ -= size;
  });
}

Result<Handle> Client::AddQueue(const std::shared_ptr<Worker>& worker, posix::Mapping header,
                                Charge descriptors) {
  Charge of_client = TRY(queue_allowance_.Take());
  Charge of_tenant = TRY(tenant().queues.Take());
  const auto [handle, entry] = TRY(NewEntry());
  entry->queue = {std::move(of_client), std::move(of_tenant), std::move(header)};
  entry->descriptors = std::move(descriptors);
  entry->usable = false;
  UseWorker(worker, *entry);
  return handle;
}

Result<Handle> Client::AddProgram(const std::shared_ptr<Worker>& worker, Program program,
                                  Charge descriptor) {
  const auto [handle, entry] = TRY(NewEntry());
  program.build.set_handle(Raw(handle));
  program.worker = worker;
  entry->program = std::move(program);
  entry->descriptors = std::move(descriptor);
  UseWorker(worker, *entry);
  return handle;
}

void Client::UseWorker(const std::shared_ptr<Worker>& worker, Entry& entry) {
  entry.busy = worker->KeepBusy();
  if (worker_) return;
  worker_ = worker;
  attachment_ = worker->Attach(id_, *this);
}

void Client::Settle(Handle handle, bool made) {
  const auto found = entries_.find(handle);
  if (found == entries_.end()) return;
  if (!made) return Drop(handle, nullptr);
  found->second->usable = found->second->in_worker = true;
}

Result<Client::Program*> Client::FindProgram(Handle handle) {
  TRY(CheckHeld(handle));
  Entry& entry = *entries_.at(handle);
  if (!entry.program)
    return Fail(Code::kInvalidArgument, "the handle is not a module's or a graph's");
  if (!entry.busy) return LostWithWorker(Code::kAborted);
  return &*entry.program;
}

Status Client::CheckHeld(Handle handle) const {
  const auto found = entries_.find(handle);
  return found != entries_.end() && found->second->usable ? Status() : NoSuchHandle(handle);
}

Result<const Hold*> Client::Find(Handle handle) const {
  TRY(CheckHeld(handle));
  const Entry& entry = *entries_.at(handle);
  if (!entry.hold) return Fail(Code::kInvalidArgument, "only a buffer or a timeline can be shared");
  return &*entry.hold;
}

void Client::Release(const v1::ReleaseRequest& request, Latch done) {
  const Handle handle{request.handle()};
  Entry& entry = *entries_.at(handle);
  const bool is_timeline = entry.hold && entry.hold->As<Timeline>();
  // With signals but no fences, the client keeps the handle for waiting.
  if (is_timeline && request.fences().empty() && !request.signals().empty()) {
    if (ended_) return;
    return worker_ ? StopSignalling(request) : entry.hold->GiveUpWriting();
  }
  entry.usable = false;
  kept_.erase(handle);
  if (!worker_ || (!entry.in_worker && request.fences().empty())) return Drop(handle, done);
  // The worker is letting go of everything, and FinishEnding drops what is not kept.
  if (ended_) return;

  if (is_timeline && !request.fences().empty()) StopSignalling(request);
  v1::ToWorker message;
  message.set_client(Raw(id_));
  *message.mutable_release() = request;
  std::optional<Duration> patience;
  if (request.fences().empty()) {
    const std::shared_ptr<Buffer> buffer = entry.hold ? entry.hold->As<Buffer>() : nullptr;
    patience = worker_->PatienceFor(buffer ? buffer->size() : 0);
  } else {
    done = nullptr;
  }
  worker_->Call(message, {}, patience,
                [self = shared_from_this(), handle, done = std::move(done)](const Worker::Answer&) {
                  self->Drop(handle, done);
                });
}

// A handle that is kept only for a wait must not keep the timeline from failing, or that wait
// hangs.
void Client::StopSignalling(const v1::ReleaseRequest& request) {
  v1::ToWorker message;
  message.set_client(Raw(id_));
  *message.mutable_await()->mutable_fences() = request.signals();
  worker_->Call(
      message, {}, std::nullopt,
      [self = shared_from_this(), handle = Handle{request.handle()}](const Worker::Answer&) {
        const auto found = self->entries_.find(handle);
        if (found != self->entries_.end()) found->second->hold->GiveUpWriting();
      });
}

void Client::Drop(Handle handle, const Latch& done) {
  const auto node = entries_.extract(handle);
  if (!node) return;
  Entry& entry = *node.mapped();
  entry.listening = {};
  entry.ownership = {};
  if (courier_ && courier_->Holds(handle)) std::exchange(courier_, nullptr)->HoldUntilEnded(done);
  if (entry.hold) Hold::Drop(*std::move(entry.hold), done);
}

Client::Wait& Client::StartWait(Responder respond) {
  auto owned = std::make_unique<Wait>(Wait{std::move(respond)});
  Wait& wait = *owned;
  waits_[&wait] = std::move(owned);
  return wait;
}

void Client::EndWait(Wait& wait, const Status& status) {
  wait.respond.Refuse(status);
  const auto ended = waits_.extract(&wait);
}

void Client::Goodbye(const v1::GoodbyeRequest& request, Latch done) {
  for (const uint32_t handle : request.keep()) {
    const Result<const Hold*> hold = Find(Handle{handle});
    if (hold.ok() && (*hold)->As<Buffer>()) kept_.insert(Handle{handle});
  }
  End(true, std::move(done));
}

void Client::Disconnect() {
  trace = nullptr;
  kept_.clear();
  FailTimelines({shm::Cause::kSignallerDied, Code::kAborted, static_cast<uint32_t>(peer_.pid)});
  notifier_.HangUp();
  membership_ = {};
  End(false, nullptr);
}

void Client::End(bool orderly, Latch done) {
  ended_ = true;
  std::exchange(waits_, {});
  if (!worker_) return FinishEnding(done);
  v1::ToWorker message;
  message.set_client(Raw(id_));
  message.mutable_end_client()->set_orderly(orderly);
  // An orderly end waits for as much work as the client queued. Any other, only for a few pieces
  // or kernels.
  const std::optional<Duration> patience =
      orderly
          ? std::nullopt
          : std::optional(worker_->PatienceFor(held_bytes_) +
                          (worker_key_.runs_kernels() ? limits::kKernelGraceInAll : Duration()));
  worker_->Call(message, {}, patience,
                [self = shared_from_this(), done = std::move(done)](const Worker::Answer&) {
                  self->FinishEnding(done);
                });
}

void Client::FinishEnding(const Latch& done) {
  Detach();
  membership_ = {};
  std::vector<Handle> handles;
  for (const auto& [handle, entry] : entries_) {
    if (!kept_.contains(handle)) handles.push_back(handle);
  }
  for (const Handle handle : handles) Drop(handle, done);
}

void Client::FailTimelines(shm::Failure failure) {
  for (const auto& [handle, entry] : entries_) {
    if (!entry->hold || !entry->hold->rights().write) continue;
    if (const std::shared_ptr<Timeline> timeline = entry->hold->As<Timeline>()) {
      timeline->Fail(failure);
    }
  }
}

void Client::Detach() {
  for (const auto& [handle, entry] : entries_) {
    entry->in_worker = false;
    entry->busy = {};
  }
  attachment_ = {};
  worker_ = nullptr;
}

v1::Client Client::Describe() const {
  v1::Client row;
  row.set_id(Raw(id_));
  row.set_tenant(tenant().name());
  row.set_pid(peer_.pid);
  row.set_program(program_);
  row.set_worker_pid(worker_ ? worker_->pid() : 0);
  row.set_buffers(buffer_handles_.size());
  row.set_held_bytes(held_bytes_);
  row.set_timelines(timelines_);
  row.set_queues(queue_allowance_.used());
  return row;
}

// One that is being released is still found, for the commands before its fences.
Result<Client::Entry*> Client::FindForWorker(Handle handle) {
  const auto found = entries_.find(handle);
  if (found == entries_.end() || found->second->queue) return NoSuchHandle(handle);
  // Not kAborted, by which a worker would take its own driver for lost.
  if (found->second->program) return LostWithWorker(Code::kFailedPrecondition);
  return found->second.get();
}

Result<Attachments> Client::Resolve(Handle handle, v1::ToWorker::Binding& binding) {
  Entry& entry = *TRY(FindForWorker(handle));
  const Hold& hold = *entry.hold;
  entry.in_worker = true;
  DescribeHold(hold, *binding.mutable_object());
  if (const std::shared_ptr<Buffer> buffer = hold.As<Buffer>()) {
    buffer->DescribeTo(binding);
    binding.mutable_object()->set_withheld(IsWithheld(hold));
    if (binding.object().withheld()) return Attachments{};
    buffer->ImportedBy(worker_);
  }
  return hold.object().Descriptors(tenant(), hold.rights());
}

Status Client::Fetch(const v1::CopyOperands& copy, absl::AnyInvocable<void(const Status&)>& done) {
  const Hold& target = *TRY(FindForWorker(Handle{copy.target()}))->hold;
  const Hold& source = *TRY(FindForWorker(Handle{copy.source()}))->hold;
  if (!courier_ || !courier_->usable()) courier_ = TRY(workers_.NewCourier(tenant()));
  return courier_->Copy(copy, target, source, done);
}

void Client::OnWorkerGone(shm::Failure failure, const std::string& message) {
  std::vector<shm::RingHeader*> rings;
  for (const auto& [handle, entry] : entries_) {
    if (entry->queue && entry->in_worker)
      rings.push_back(entry->queue->header.As<shm::RingHeader>());
  }
  Detach();
  if (rings.empty()) return;
  FailTimelines(failure);
  for (shm::RingHeader* ring : rings) {
    ring->abandoned = true;
    ring->SetFailure(failure, message);
  }
  notifier_.Notify();
}

}  // namespace acceld::broker
