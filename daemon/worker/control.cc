#include "daemon/worker/control.h"

#include "backends/host/layout.h"
#include "daemon/common/errors.h"
#include "daemon/worker/module.h"
#include "proto/shm/waiter.h"

namespace acceld::worker {
namespace {

Status CheckDescriptors(const posix::Frame& frame) {
  if (!frame.lost_fds) return {};
  return Fail(Code::kResourceExhausted, "the worker has run out of descriptors");
}

std::vector<Fence> FencesOf(const google::protobuf::RepeatedPtrField<v1::Fence>& messages) {
  std::vector<Fence> fences;
  for (const v1::Fence& fence : messages)
    fences.push_back({Handle{fence.queue()}, fence.sequence()});
  return fences;
}

shm::Operands OperandsOf(const v1::CopyOperands& copy) {
  return {Handle{copy.target()},
          Handle{copy.source()},
          copy.target_offset(),
          copy.source_offset(),
          {copy.count(), copy.block(), copy.dst_stride(), copy.src_stride()}};
}

Import::Mapper MapperOf(const v1::ToWorker::Binding& buffer, std::vector<posix::Fd> fds) {
  return [buffer, fds = std::move(fds)](backend::Device& device) {
    const uint64_t size = buffer.object().size();
    if (!buffer.has_native()) return device.Import(fds[0].get(), size, !buffer.frozen());
    return device.ImportNative(std::as_bytes(std::span(buffer.native().handle())),
                               buffer.native().offset(), size);
  };
}

}  // namespace

Status Control::Start(posix::Fd socket, posix::Fd notices) {
  link_ = TRY(Link::Open(context_.loop, std::move(socket),
                         {.max_body_bytes = limits::kReplyBytes,
                          .trusted = true,
                          .on_frame = [this](posix::Frame frame) { Dispatch(std::move(frame)); },
                          .on_end = [](const Status&) { std::_Exit(EXIT_SUCCESS); }}));
  notices_ = std::move(notices);
  notices_watch_ = TRY(context_.loop.Watch(notices_.get(), EPOLLIN, [this](uint32_t) {
    shm::DrainNotices(notices_.get());
    for (const auto& [client, session] : sessions_) session->WakeBlocked();
  }));
  return {};
}

void Control::Dispatch(posix::Frame frame) {
  v1::ToWorker message;
  message.ParseFromString(frame.body);
  const ClientId client{message.client()};
  switch (message.message_case()) {
    case v1::ToWorker::kAllocate:
      return Allocate(frame.call, message.allocate());
    case v1::ToWorker::kOpenQueue:
      return OpenQueue(client, message.open_queue(), std::move(frame));
    case v1::ToWorker::kBuild:
      return Build(client, message.build(), std::move(frame));
    case v1::ToWorker::kFindKernel:
      return FindKernel(frame.call, client, message.find_kernel());
    case v1::ToWorker::kRelease:
      return SessionOf(client)->Release(Handle{message.release().handle()},
                                        FencesOf(message.release().fences()),
                                        AnswerWhenReleased(frame.call));
    case v1::ToWorker::kAwait:
      return SessionOf(client)->Await(FencesOf(message.await().fences()),
                                      AnswerWhenReleased(frame.call));
    case v1::ToWorker::kFreeze:
      return Freeze(frame.call, BufferId{message.freeze()});
    case v1::ToWorker::kCopy:
      return SessionOf(client)->Deliver(
          OperandsOf(message.copy()),
          [this, call = frame.call](const Status& status) { Answer(call, status); });
    case v1::ToWorker::kFetched:
      fetches_.extract(frame.call).mapped()(FromMessage(message.fetched()));
      return context_.scheduler.WakeStalled();
    case v1::ToWorker::kTryImport:
      return TryImport(message.try_import(), std::move(frame));
    case v1::ToWorker::kRevoke:
      return Revoke(frame.call, BufferId{message.revoke()});
    case v1::ToWorker::kEndClient:
      return EndClient(frame.call, client, message.end_client().orderly());
    case v1::ToWorker::kBinding:
      return Bind(client, message.binding(), std::move(frame));
    default:
      GiveUp(Fail(Code::kInternal, "the broker sent an unknown message"));
  }
}

void Control::Allocate(uint64_t call, const v1::ToWorker::Allocate& request) {
  const DeviceIndex index{request.device()};
  const auto allocate = [size = request.size()](backend::Device& device) {
    return device.Allocate(size);
  };
  const auto answer = [this, call](Result<posix::Fd> fd) {
    Answer(call, fd.status(), fd.ok() ? Attachments{Share(*std::move(fd))} : Attachments{});
  };
  if (!context_.devices.is_host(index) || request.size() > backend::host::kQuickBytes) {
    return context_.OnDevice(index, allocate, answer);
  }
  const Result<backend::Device*> host = context_.devices.Open(index);
  answer(host.ok() ? allocate(**host) : host.status());
}

void Control::OpenQueue(ClientId client, const v1::ToWorker::OpenQueue& request,
                        posix::Frame frame) {
  const uint64_t call = frame.call;
  if (const Status status = CheckDescriptors(frame); !status.ok()) return Answer(call, status);
  const DeviceIndex index{request.device()};
  const Duration limit(request.kernel_timeout_ns());
  context_.OnDevice(
      index, [index](backend::Device& device) { return Lane::Open(index, device); },
      [this, call, limit, pid = request.pid(), session = SessionOf(client),
       handle = Handle{request.handle()}, fds = std::move(frame.fds)](Result<Lane> lane) mutable {
        const auto add = [&]() -> Status {
          if (!lane.ok()) return lane.status();
          posix::Mapping memory = TRY(shm::RingEnd::Map(fds[0].get()));
          return session->AddQueue(handle,
                                   {std::move(memory), shm::Doorbell(std::move(fds[1])),
                                    shm::Doorbell(std::move(fds[2]))},
                                   *std::move(lane),
                                   limit > Duration::zero() ? std::optional(limit) : std::nullopt,
                                   pid);
        };
        Answer(call, add());
      });
}

void Control::Build(ClientId client, const v1::ToWorker::Build& request, posix::Frame frame) {
  auto answer = [this, call = frame.call](const Status& status) { Answer(call, status); };
  if (const Status status = CheckDescriptors(frame); !status.ok()) return answer(status);
  const Handle handle{request.handle()};
  std::vector<DeviceIndex> devices;
  for (const uint32_t device : request.devices()) devices.push_back(DeviceIndex{device});
  if (request.kind() == v1::KIND_MODULE) {
    SessionOf(client)->LoadModule(handle, devices.front(), std::move(frame.fds[0]), answer);
  } else {
    SessionOf(client)->Finalize(handle, std::move(devices), std::move(frame.fds[0]), answer);
  }
}

void Control::FindKernel(uint64_t call, ClientId client, const v1::FindKernelRequest& request) {
  const BindingPtr* binding = SessionOf(client)->bindings().FindReady(Handle{request.module()});
  if (binding == nullptr || !(*binding)->module) {
    return Answer(call, Fail(Code::kInvalidArgument, "the handle is not a module's"));
  }
  (*binding)->module->Find(request.name(), [this, call](const Result<Module::Found>& found) {
    if (!found.ok()) return Answer(call, found.status());
    v1::FromWorker message;
    v1::FoundKernel& kernel = *message.mutable_kernel();
    kernel.set_index(found->index);
    kernel.set_has_signature(found->signature.has_value());
    for (const Parameter& parameter : found->signature.value_or(std::vector<Parameter>())) {
      kernel.add_parameter_bytes(parameter.bytes);
      kernel.add_parameter_kinds(static_cast<uint32_t>(parameter.kind));
    }
    link_->Send(call, message);
  });
}

void Control::TryImport(const v1::ToWorker::Binding& buffer, posix::Frame frame) {
  if (const Status status = CheckDescriptors(frame); !status.ok())
    return Answer(frame.call, status);
  context_.OnDevice(
      DeviceIndex{buffer.device()},
      [map = MapperOf(buffer, std::move(frame.fds))](
          backend::Device& device) mutable -> Result<bool> { return TRY(map(device)) != nullptr; },
      [this, call = frame.call](const Result<bool>& mapped) { Answer(call, mapped.status()); });
}

std::shared_ptr<Import> Control::FindImport(BufferId buffer) const {
  const auto found = imports_.find(buffer);
  return found == imports_.end() ? nullptr : found->second.lock();
}

void Control::Revoke(uint64_t call, BufferId buffer) {
  const Latch done = AnswerWhenReleased(call);
  const std::shared_ptr<Import> revoked = FindImport(buffer);
  if (!revoked) return;
  revoked->HoldUntilUnmapped(done);
  for (const auto& [client, session] : sessions_)
    session->bindings().Revoke(*revoked, RegistrationEnded());
  context_.scheduler.WakeStalled();
}

void Control::Freeze(uint64_t call, BufferId buffer) {
  const Latch done = AnswerWhenReleased(call);
  const std::shared_ptr<Import> import = FindImport(buffer);
  if (!import) return;
  import->Freeze(done);
  for (const auto& [client, session] : sessions_) session->HoldWhileUsing(*import, done);
}

void Control::EndClient(uint64_t call, ClientId client, bool orderly) {
  SessionOf(client)->End(orderly, WhenReleased([this, call, client] {
                           sessions_.erase(client);
                           Answer(call, {});
                         }));
}

void Control::Bind(ClientId client, const v1::ToWorker::Binding& answer, posix::Frame frame) {
  const auto session = sessions_.find(client);
  if (session == sessions_.end()) return;
  Binding* binding = session->second->bindings().Unanswered(Handle{answer.object().handle()});
  if (binding == nullptr) return;
  binding->refusal = FillBinding(*binding, client, answer, std::move(frame));
  context_.scheduler.WakeStalled();
}

Status Control::FillBinding(Binding& binding, ClientId client, const v1::ToWorker::Binding& answer,
                            posix::Frame frame) {
  TRY(FromMessage(answer.error()));
  TRY(CheckDescriptors(frame));
  const v1::Object& object = answer.object();
  binding.may_write = object.rights().write();
  if (object.kind() == v1::KIND_TIMELINE) {
    posix::Mapping page = TRY(shm::Timeline::Map(frame.fds[0].get()));
    binding.timeline.emplace(std::move(page), shm::Doorbell(std::move(frame.fds[1])));
    return {};
  }
  if (object.withheld()) {
    binding.buffer = Import::Withheld(context_, DeviceIndex{answer.device()}, object.size(),
                                      FetcherOf(client, Handle{object.handle()}));
    return {};
  }
  // One address for each buffer: overlaps, and the order of batched copies, go by it.
  const BufferId id{object.buffer_id()};
  binding.buffer = imports_[id].lock();
  if (binding.buffer) return {};
  imports_[id] = binding.buffer =
      Import::Open(context_, DeviceIndex{answer.device()}, object.size(), answer.frozen(),
                   MapperOf(answer, std::move(frame.fds)));
  binding.buffer->HoldUntilUnmapped(WhenReleased([this, id] {
    const auto found = imports_.find(id);
    if (found != imports_.end() && found->second.expired()) imports_.erase(found);
  }));
  return {};
}

Import::Fetcher Control::FetcherOf(ClientId client, Handle src) {
  return [=, this](Handle dst, const Piece& whole, absl::AnyInvocable<void(Status)> done) {
    v1::FromWorker message;
    message.mutable_fetch()->set_client(Raw(client));
    v1::CopyOperands& copy = *message.mutable_fetch()->mutable_copy();
    copy.set_target(Raw(dst));
    copy.set_source(Raw(src));
    copy.set_target_offset(whole.dst_offset);
    copy.set_source_offset(whole.src_offset);
    copy.set_count(whole.shape.count);
    copy.set_block(whole.shape.block);
    copy.set_dst_stride(whole.shape.dst_stride);
    copy.set_src_stride(whole.shape.src_stride);
    fetches_[++last_fetch_] = std::move(done);
    link_->Send(last_fetch_, message);
  };
}

void Control::Answer(uint64_t call, const Status& status, Attachments fds) {
  v1::FromWorker message;
  *message.mutable_done() = ToMessage(status);
  link_->Send(call, message, std::move(fds));
}

Latch Control::AnswerWhenReleased(uint64_t call) {
  return WhenReleased([this, call] { Answer(call, {}); });
}

std::shared_ptr<Session> Control::SessionOf(ClientId client) {
  std::shared_ptr<Session>& session = sessions_[client];
  if (!session) {
    session = std::make_shared<Session>(context_, [this, client](Handle handle) {
      v1::FromWorker message;
      message.mutable_resolve()->set_client(Raw(client));
      message.mutable_resolve()->set_handle(Raw(handle));
      link_->Send(0, message);
    });
  }
  return session;
}

}  // namespace acceld::worker
