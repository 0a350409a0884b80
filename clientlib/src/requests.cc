#include "clientlib/src/requests.h"

#include <cstring>
#include <memory>

#include "acceld/v1/control.pb-c.h"
#include "clientlib/src/interop/courier.h"
#include "proto/base/names.h"

namespace acceld::client {
namespace {

constexpr int kEmpty = ACCELD__V1__REPLY__REPLY__NOT_SET;

// protobuf-c only reads the strings that it packs.
char* Text(const char* text) { return const_cast<char*>(text); }

Acceld__V1__Kind KindOf(Wanted wanted) {
  return wanted == Wanted::kBuffer     ? ACCELD__V1__KIND__KIND_BUFFER
         : wanted == Wanted::kTimeline ? ACCELD__V1__KIND__KIND_TIMELINE
                                       : ACCELD__V1__KIND__KIND_UNSPECIFIED;
}

struct FenceList {
  explicit FenceList(std::span<const Fence> fences)
      : items(fences.size(), ACCELD__V1__FENCE__INIT), pointers(fences.size()) {
    for (size_t i = 0; i < fences.size(); ++i) {
      items[i].queue = Raw(fences[i].queue);
      items[i].sequence = fences[i].sequence;
      pointers[i] = &items[i];
    }
  }

  std::vector<Acceld__V1__Fence> items;
  std::vector<Acceld__V1__Fence*> pointers;
};

template <typename Message>
std::string Pack(int field, Message& message) {
  Acceld__V1__Request request = ACCELD__V1__REQUEST__INIT;
  request.request_case = static_cast<Acceld__V1__Request__RequestCase>(field);
  // The oneof is a union of pointers.
  request.hello = reinterpret_cast<Acceld__V1__HelloRequest*>(&message);
  std::string bytes(acceld__v1__request__get_packed_size(&request), '\0');
  acceld__v1__request__pack(&request, reinterpret_cast<uint8_t*>(bytes.data()));
  return bytes;
}

Status OutOfDescriptors() {
  return Fail(Code::kResourceExhausted, "this process has no descriptor free: raise `ulimit -n`");
}

}  // namespace

struct Requests::Reply {
  struct Free {
    void operator()(Acceld__V1__Reply* reply) const {
      acceld__v1__reply__free_unpacked(reply, nullptr);
    }
  };
  std::unique_ptr<Acceld__V1__Reply, Free> message;
  posix::Frame frame;
};

template <typename Message>
Result<Requests::Reply> Requests::Call(int field, Message& message, int expected, Deadline deadline,
                                       std::span<const int> fds) {
  Reply reply{nullptr, TRY(channel_.Call(Pack(field, message), deadline, fds))};
  const std::string& body = reply.frame.body;
  reply.message.reset(acceld__v1__reply__unpack(nullptr, body.size(),
                                                reinterpret_cast<const uint8_t*>(body.data())));
  if (reply.message && reply.message->reply_case == ACCELD__V1__REPLY__REPLY_ERROR) {
    return Status(FailureCode(reply.message->error->code), reply.message->error->message);
  }
  if (!reply.message || reply.message->reply_case != expected) {
    return Fail(Code::kInternal, "the daemon's reply makes no sense");
  }
  return reply;
}

template <typename Message>
Result<Grant> Requests::CallForGrant(int field, Message& message, std::span<const int> fds) {
  Reply reply = TRY(Call(field, message, ACCELD__V1__REPLY__REPLY_OBJECT, kNever, fds));
  const Acceld__V1__Object& object = *reply.message->object;
  if (reply.frame.lost_fds) {
    TRY(Release(Handle{object.handle}, {}, {}));
    return OutOfDescriptors();
  }
  return Grant{Handle{object.handle},
               object.kind == ACCELD__V1__KIND__KIND_TIMELINE,
               object.rights != nullptr && object.rights->write != 0,
               object.device,
               object.size,
               BufferId{object.buffer_id},
               object.worker,
               object.withheld != 0,
               object.registered != 0,
               std::move(reply.frame.fds)};
}

Result<posix::Fd> Requests::Hello(const std::string& program, const Isolation& isolation,
                                  Deadline deadline) {
  Acceld__V1__Isolation wanted = ACCELD__V1__ISOLATION__INIT;
  wanted.kernels = isolation.kernels;
  if (isolation.group != nullptr) wanted.group = Text(isolation.group);
  wanted.kernel_timeout_ns = isolation.kernel_timeout.count();
  Acceld__V1__HelloRequest message = ACCELD__V1__HELLO_REQUEST__INIT;
  message.protocol_version = kProtocolVersion;
  message.program = Text(program.c_str());
  message.isolation = &wanted;
  Reply reply = TRY(Call(ACCELD__V1__REQUEST__REQUEST_HELLO, message, kEmpty, deadline));
  if (reply.frame.fds.empty()) return OutOfDescriptors();
  return std::move(reply.frame.fds.front());
}

Status Requests::Goodbye(std::span<const Handle> keep) {
  std::vector<uint32_t> handles(keep.size());
  for (size_t i = 0; i < keep.size(); ++i) handles[i] = Raw(keep[i]);
  Acceld__V1__GoodbyeRequest message = ACCELD__V1__GOODBYE_REQUEST__INIT;
  message.n_keep = handles.size();
  message.keep = handles.data();
  return Call(ACCELD__V1__REQUEST__REQUEST_GOODBYE, message, kEmpty).status();
}

Status Requests::ListDevices(const std::function<void(const acceld_device_info&)>& visit) {
  Acceld__V1__ListDevicesRequest message = ACCELD__V1__LIST_DEVICES_REQUEST__INIT;
  const Reply reply = TRY(
      Call(ACCELD__V1__REQUEST__REQUEST_LIST_DEVICES, message, ACCELD__V1__REPLY__REPLY_DEVICES));
  const Acceld__V1__DeviceList& list = *reply.message->devices;
  for (const Acceld__V1__Device* device : std::span(list.devices, list.n_devices)) {
    visit({device->id, device->uuid, device->vendor, device->name, device->total_bytes,
           device->used_bytes});
  }
  return {};
}

Status Requests::ListNames(const std::function<void(const acceld_name_info&)>& visit) {
  Acceld__V1__ListNamesRequest message = ACCELD__V1__LIST_NAMES_REQUEST__INIT;
  const Reply reply =
      TRY(Call(ACCELD__V1__REQUEST__REQUEST_LIST_NAMES, message, ACCELD__V1__REPLY__REPLY_NAMES));
  const Acceld__V1__NameList& list = *reply.message->names;
  for (const Acceld__V1__Name* name : std::span(list.names, list.n_names)) {
    visit({name->name, name->device, name->size, static_cast<acceld_kind>(name->kind),
           name->writable});
  }
  return {};
}

Result<Grant> Requests::Allocate(const char* device, uint64_t size) {
  Acceld__V1__AllocateRequest message = ACCELD__V1__ALLOCATE_REQUEST__INIT;
  message.device = Text(device);
  message.size = size;
  return CallForGrant(ACCELD__V1__REQUEST__REQUEST_ALLOCATE, message);
}

Result<Grant> Requests::Register(const char* device, uint64_t size,
                                 const backend::SharedRange& range) {
  Acceld__V1__NativeMemory native = ACCELD__V1__NATIVE_MEMORY__INIT;
  native.handle = {range.handle.size(), reinterpret_cast<uint8_t*>(Text(range.handle.data()))};
  native.offset = range.offset;
  Acceld__V1__RegisterRequest message = ACCELD__V1__REGISTER_REQUEST__INIT;
  message.device = Text(device);
  message.size = size;
  if (!range.fd.valid()) message.native = &native;
  const int fd = range.fd.get();
  return CallForGrant(ACCELD__V1__REQUEST__REQUEST_REGISTER_MEMORY, message,
                      {&fd, range.fd.valid() ? 1U : 0U});
}

Result<Grant> Requests::CreateTimeline(uint64_t initial_value) {
  Acceld__V1__CreateTimelineRequest message = ACCELD__V1__CREATE_TIMELINE_REQUEST__INIT;
  message.initial_value = initial_value;
  return CallForGrant(ACCELD__V1__REQUEST__REQUEST_CREATE_TIMELINE, message);
}

Result<Grant> Requests::CreateQueue(const char* device) {
  Acceld__V1__CreateQueueRequest message = ACCELD__V1__CREATE_QUEUE_REQUEST__INIT;
  message.device = Text(device);
  return CallForGrant(ACCELD__V1__REQUEST__REQUEST_CREATE_QUEUE, message);
}

Result<Grant> Requests::Open(const char* token, Wanted wanted) {
  Acceld__V1__OpenRequest message = ACCELD__V1__OPEN_REQUEST__INIT;
  message.token = Text(token);
  message.kind = KindOf(wanted);
  return CallForGrant(ACCELD__V1__REQUEST__REQUEST_OPEN, message);
}

Result<Grant> Requests::OpenName(const char* name, Duration timeout, Wanted wanted) {
  Acceld__V1__OpenNameRequest message = ACCELD__V1__OPEN_NAME_REQUEST__INIT;
  message.name = Text(name);
  message.timeout_ns = timeout.count();
  message.kind = KindOf(wanted);
  return CallForGrant(ACCELD__V1__REQUEST__REQUEST_OPEN_NAME, message);
}

Result<Grant> Requests::CreateProgram(ProgramKind kind, uint64_t size,
                                      std::span<const char* const> devices) {
  Acceld__V1__CreateProgramRequest message = ACCELD__V1__CREATE_PROGRAM_REQUEST__INIT;
  message.kind = kind == ProgramKind::kModule ? ACCELD__V1__KIND__KIND_MODULE
                                              : ACCELD__V1__KIND__KIND_EXECUTABLE;
  message.size = size;
  message.n_devices = devices.size();
  message.devices = const_cast<char**>(devices.data());
  return CallForGrant(ACCELD__V1__REQUEST__REQUEST_CREATE_PROGRAM, message);
}

Status Requests::BuildProgram(Handle handle) {
  Acceld__V1__BuildProgramRequest message = ACCELD__V1__BUILD_PROGRAM_REQUEST__INIT;
  message.handle = Raw(handle);
  return Call(ACCELD__V1__REQUEST__REQUEST_BUILD_PROGRAM, message, kEmpty).status();
}

Result<FoundKernel> Requests::FindKernel(Handle module, const char* name) {
  Acceld__V1__FindKernelRequest message = ACCELD__V1__FIND_KERNEL_REQUEST__INIT;
  message.module = Raw(module);
  message.name = Text(name);
  const Reply reply =
      TRY(Call(ACCELD__V1__REQUEST__REQUEST_FIND_KERNEL, message, ACCELD__V1__REPLY__REPLY_KERNEL));
  const Acceld__V1__FoundKernel& found = *reply.message->kernel;
  if (!found.has_signature) return FoundKernel{found.index, std::nullopt};
  std::vector<Parameter> parameters(found.n_parameter_bytes);
  for (size_t i = 0; i < parameters.size(); ++i) {
    const uint32_t kind = i < found.n_parameter_kinds ? found.parameter_kinds[i] : 0;
    parameters[i] = {found.parameter_bytes[i], static_cast<Parameter::Kind>(kind)};
  }
  return FoundKernel{found.index, std::move(parameters)};
}

Status Requests::Export(Handle handle, uint32_t flags, acceld_token& token) {
  Acceld__V1__Rights rights = ACCELD__V1__RIGHTS__INIT;
  rights.write = (flags & ACCELD_WRITABLE) != 0;
  rights.map = (flags & ACCELD_MAPPABLE) != 0;
  Acceld__V1__ExportRequest message = ACCELD__V1__EXPORT_REQUEST__INIT;
  message.handle = Raw(handle);
  message.rights = &rights;
  const Reply reply =
      TRY(Call(ACCELD__V1__REQUEST__REQUEST_EXPORT_TOKEN, message, ACCELD__V1__REPLY__REPLY_TOKEN));
  static_assert(sizeof token.text == limits::kTokenBytes + 1);
  token = {};
  std::string_view(reply.message->token->text).copy(token.text, limits::kTokenBytes);
  return {};
}

Status Requests::Publish(Handle handle, const char* name, uint32_t flags) {
  TRY(CheckName(name));
  Acceld__V1__PublishRequest message = ACCELD__V1__PUBLISH_REQUEST__INIT;
  message.handle = Raw(handle);
  message.name = Text(name);
  message.writable = (flags & ACCELD_WRITABLE) != 0;
  message.replace = (flags & ACCELD_REPLACE) != 0;
  return Call(ACCELD__V1__REQUEST__REQUEST_PUBLISH, message, kEmpty).status();
}

Status Requests::RemoveName(const char* name) {
  Acceld__V1__RemoveNameRequest message = ACCELD__V1__REMOVE_NAME_REQUEST__INIT;
  message.name = Text(name);
  return Call(ACCELD__V1__REQUEST__REQUEST_REMOVE_NAME, message, kEmpty).status();
}

Result<Backing> Requests::Map(Handle handle) {
  Acceld__V1__MapRequest message = ACCELD__V1__MAP_REQUEST__INIT;
  message.handle = Raw(handle);
  Reply reply =
      TRY(Call(ACCELD__V1__REQUEST__REQUEST_MAP, message, ACCELD__V1__REPLY__REPLY_BACKING));
  if (reply.frame.fds.empty()) return OutOfDescriptors();
  const Acceld__V1__Backing& backing = *reply.message->backing;
  return Backing{backing.vendor, backing.device_uuid, backing.writable != 0,
                 std::move(reply.frame.fds.front())};
}

Status Requests::Release(Handle handle, std::span<const Fence> fences,
                         std::span<const Fence> signals) {
  FenceList all(fences);
  FenceList last_signals(signals);
  Acceld__V1__ReleaseRequest message = ACCELD__V1__RELEASE_REQUEST__INIT;
  message.handle = Raw(handle);
  message.n_fences = fences.size();
  message.fences = all.pointers.data();
  message.n_signals = signals.size();
  message.signals = last_signals.pointers.data();
  if (!Courier::IsThisThread())
    return Call(ACCELD__V1__REQUEST__REQUEST_RELEASE, message, kEmpty).status();
  channel_.Post(Pack(ACCELD__V1__REQUEST__REQUEST_RELEASE, message));
  return {};
}

// A release with signals but no fences gives up only the right to signal.
Status Requests::StopSignalling(Handle timeline, std::span<const Fence> signals) {
  const Fence passed{};
  return Release(timeline, {}, signals.empty() ? std::span(&passed, 1) : signals);
}

}  // namespace acceld::client
