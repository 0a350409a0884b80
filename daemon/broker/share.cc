// The requests that pass an object on: tokens, names and mappings.
#include "daemon/broker/broker.h"
#include "daemon/broker/buffer.h"
#include "proto/base/names.h"

namespace acceld::broker {
namespace {

const char* KindName(v1::Kind kind) { return kind == v1::KIND_BUFFER ? "buffer" : "timeline"; }

Status CheckMayWrite(const Hold& hold) {
  if (hold.rights().write) return {};
  return Fail(Code::kPermissionDenied, hold.object().kind() == v1::KIND_BUFFER
                                           ? "the buffer is read-only for this client"
                                           : "this client may only wait for the timeline");
}

Status CheckMayMap(const Client& client, const Hold& hold) {
  const std::shared_ptr<Buffer> buffer = hold.As<Buffer>();
  if (!buffer) return Fail(Code::kInvalidArgument, "only a buffer can be mapped");
  if (buffer->MayMap(client.tenant(), hold.rights())) return {};
  return Fail(Code::kPermissionDenied,
              "the buffer is another tenant's: copy from it, or have it exported as mappable");
}

}  // namespace

Status Broker::Give(Client& client, Hold hold, v1::Kind wanted, Responder& respond) {
  const v1::Kind kind = hold.object().kind();
  if (wanted != v1::KIND_UNSPECIFIED && wanted != kind) {
    return Fail(Code::kInvalidArgument, "this opens a ", KindName(kind), ", not a ",
                KindName(wanted));
  }
  v1::Reply reply;
  Attachments fds = TRY(client.Add(std::move(hold), *reply.mutable_object()));
  respond.Send(reply, std::move(fds));
  return {};
}

Status Broker::Map(Client& client, const v1::MapRequest& request, Responder& respond) {
  const Hold& hold = *TRY(client.Find(Handle{request.handle()}));
  TRY(CheckMayMap(client, hold));
  TRY(hold.As<Buffer>()->CheckShareable(false));
  const Device& device = hold.As<Buffer>()->device();
  v1::Reply reply;
  reply.mutable_backing()->set_vendor(device.vendor());
  reply.mutable_backing()->set_device_uuid(device.uuid());
  reply.mutable_backing()->set_writable(hold.rights().write);
  respond.Send(reply, TRY(hold.object().Descriptors(client.tenant(), hold.rights())));
  return {};
}

Status Broker::Export(Client& client, const v1::ExportRequest& request, Responder& respond) {
  const Hold& hold = *TRY(client.Find(Handle{request.handle()}));
  if (const auto buffer = hold.As<Buffer>()) TRY(buffer->CheckShareable(false));
  const Rights rights{request.rights().write(), request.rights().map()};
  if (rights.write) TRY(CheckMayWrite(hold));
  if (rights.map) TRY(CheckMayMap(client, hold));
  v1::Reply reply;
  reply.mutable_token()->set_text(TRY(tokens_.Export(client.tenant(), hold.object(), rights)));
  respond.Send(reply);
  return {};
}

Status Broker::Open(Client& client, const v1::OpenRequest& request, Responder& respond) {
  TRY(Give(client, TRY(tokens_.Open(request.token())), request.kind(), respond));
  tokens_.Spend(request.token());
  return {};
}

Status Broker::Publish(Client& client, const v1::PublishRequest& request, Responder& respond) {
  TRY(CheckName(request.name()));
  const Hold& hold = *TRY(client.Find(Handle{request.handle()}));
  const std::shared_ptr<Buffer> buffer = hold.As<Buffer>();
  if (buffer) TRY(buffer->CheckShareable(true));
  const bool freezes = buffer && !request.writable();
  // A reader cannot take writing away from the others.
  if (request.writable() || (freezes && !buffer->frozen())) TRY(CheckMayWrite(hold));
  Undo claim = TRY(names_.Claim(client.tenant(), request.name(), request.replace()));

  auto bind =
      [this, key = Names::Key(client.tenant().name(), request.name()),
       named = Hold(hold.object().shared_from_this(), {request.writable(), hold.rights().map}),
       claim = std::move(claim), respond = std::move(respond)](const Status& frozen) mutable {
        if (!frozen.ok()) return respond.Refuse(frozen);
        names_.Bind(key, std::move(named), respond.Later());
        claim = {};
      };
  if (freezes) {
    buffer->Freeze(std::move(bind));
  } else {
    bind({});
  }
  return {};
}

Status Broker::OpenName(Client& client, const v1::OpenNameRequest& request, Responder& respond) {
  const Names::Key key(client.tenant().name(), request.name());
  if (const Hold* hold = names_.Find(key))
    return Give(client, hold->Copy(), request.kind(), respond);
  TRY(CheckName(request.name()));
  const Duration timeout(request.timeout_ns());
  if (timeout == Duration::zero())
    return Fail(Code::kNotFound, "there is no name ", Quote(key.second));

  Client::Wait& wait = client.StartWait(std::move(respond));
  wait.event = names_.Await(key, [this, &client, &wait, key, kind = request.kind()] {
    client.EndWait(wait, Give(client, names_.Find(key)->Copy(), kind, wait.respond));
  });
  wait.timer = loop_.After(timeout, [&client, &wait, key, timeout] {
    client.EndWait(wait, Fail(Code::kDeadlineExceeded, "nothing was published as ",
                              Quote(key.second), " within ", FormatDuration(timeout)));
  });
  return {};
}

Status Broker::RemoveName(Client& client, const v1::RemoveNameRequest& request,
                          Responder& respond) {
  const std::string& own = client.tenant().name();
  const Names::Key key(request.tenant().empty() ? own : request.tenant(), request.name());
  if (key.first != own && !client.admin()) {
    return Fail(Code::kPermissionDenied, "only admin.sock can remove another tenant's name");
  }
  if (names_.Find(key) == nullptr)
    return Fail(Code::kNotFound, "there is no name ", Quote(key.second));
  names_.Remove(key, respond.Later());
  return {};
}

}  // namespace acceld::broker
