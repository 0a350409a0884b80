// Handles, tokens and names.
#include <algorithm>

#include "daemon/gateway/operations.h"

namespace acceld::gateway {
namespace {

// Calls `open` with a value of the type that asks libacceld for `kind`.
template <typename Opener>
Result<Object> OpenAs(v1::Kind kind, const Opener& open) {
  switch (kind) {
    case v1::KIND_BUFFER:
      return open(Buffer());
    case v1::KIND_TIMELINE:
      return open(Timeline());
    case v1::KIND_UNSPECIFIED:
      return std::visit([](auto opened) { return Object(std::move(opened)); },
                        open(Client::Object()));
    default:
      return Fail(Code::kInvalidArgument, "only buffers and timelines can be opened");
  }
}

Status NotShareable(uint32_t handle) {
  return Fail(
      Code::kInvalidArgument, "handle ", handle,
      " is neither a whole buffer nor a timeline: only buffers and timelines can be shared");
}

}  // namespace

Result<v1::Object> Keep(Caller caller, Object object) {
  v1::Object described;
  if (const auto* buffer = std::get_if<Buffer>(&object)) {
    described.set_kind(v1::KIND_BUFFER);
    described.mutable_rights()->set_write(buffer->writable());
    described.set_device(buffer->device());
    described.set_size(buffer->size());
    described.set_buffer_id(buffer->id());
  } else if (const auto* timeline = std::get_if<Timeline>(&object)) {
    described.set_kind(v1::KIND_TIMELINE);
    described.mutable_rights()->set_write(timeline->can_signal());
  } else if (const auto* module = std::get_if<Module>(&object)) {
    described.set_kind(v1::KIND_MODULE);
    described.set_device(module->device());
  } else {
    described.set_kind(v1::KIND_QUEUE);
    described.set_device(std::get<BatchQueue>(object).queue.device());
  }
  described.set_handle(TRY(caller.session.Keep(std::move(object), caller.call)));
  return described;
}

Result<v1::Handle> KeepUndescribed(Caller caller, Object object,
                                   std::shared_ptr<const void> parent) {
  v1::Handle reply;
  reply.set_handle(TRY(caller.session.Keep(std::move(object), caller.call, std::move(parent))));
  return reply;
}

Status WaitInTurns(const Patience& patience, const std::function<void(Timeout)>& wait) {
  while (!patience.stop.stop_requested()) {
    const Duration left = patience.deadline - Clock::now();
    try {
      wait(std::clamp(left, Duration(1), kTurn));
      return {};
    } catch (const Error& error) {
      if (error.code() != ACCELD_DEADLINE_EXCEEDED) throw;
      if (left <= kTurn) break;
    }
  }
  return patience.stop.stop_requested() ? patience.Check()
                                        : Fail(Code::kDeadlineExceeded, "the time ran out");
}

Result<v1::Object> Allocate(Caller caller, const v1::AllocateRequest& request) {
  return Keep(caller, caller.session.client().allocate(request.device(), request.size()));
}

Result<v1::Empty> Release(Caller caller, const v1::Handle& request) {
  TRY(caller.session.Release(request.handle()));
  return v1::Empty();
}

Result<v1::Empty> Disconnect(Caller caller, const v1::Empty& /*request*/) {
  caller.session.Disconnect();
  return v1::Empty();
}

Result<v1::Token> Export(Caller caller, const v1::ExportRequest& request) {
  const std::shared_ptr<const Object> object = TRY(caller.session.Find(request.handle()));
  const v1::Rights& rights = request.rights();
  v1::Token token;
  if (const auto* buffer = std::get_if<Buffer>(object.get())) {
    token.set_text(buffer->export_token({.writable = rights.write(), .mappable = rights.map()}));
  } else if (const auto* timeline = std::get_if<Timeline>(object.get())) {
    token.set_text(timeline->export_token({.signal = rights.write()}));
  } else {
    return NotShareable(request.handle());
  }
  return token;
}

Result<v1::Object> Open(Caller caller, const v1::OpenRequest& request) {
  const Client& client = caller.session.client();
  const auto open = [&]<typename T>(const T&) { return client.open<T>(request.token()); };
  return Keep(caller, TRY(OpenAs(request.kind(), open)));
}

Result<v1::Empty> Publish(Caller caller, const v1::PublishRequest& request) {
  const std::shared_ptr<const Object> object = TRY(caller.session.Find(request.handle()));
  if (const auto* buffer = std::get_if<Buffer>(object.get())) {
    TRY(WaitInTurns(caller.call.patience(), [&](Timeout turn) {
      buffer->publish(
          request.name(),
          {.writable = request.writable(), .replace = request.replace(), .timeout = turn});
    }));
  } else if (const auto* timeline = std::get_if<Timeline>(object.get())) {
    timeline->publish(request.name(), {.signal = request.writable(), .replace = request.replace()});
  } else {
    return NotShareable(request.handle());
  }
  return v1::Empty();
}

Result<v1::Object> OpenName(Caller caller, const v1::OpenNameRequest& request) {
  const Client& client = caller.session.client();
  const auto open_within = [&](Timeout timeout) {
    return OpenAs(request.kind(), [&]<typename T>(const T&) {
      return client.open_name<T>(request.name(), timeout);
    });
  };
  const Duration timeout(request.timeout_ns());
  if (timeout == Duration::zero()) return Keep(caller, TRY(open_within(timeout)));

  std::optional<Result<Object>> opened;
  TRY(WaitInTurns({caller.call.patience().stop, DeadlineAfter(timeout)}, [&](Timeout turn) {
        opened = open_within(turn);
      }).In(Cat("waiting for the name ", Quote(request.name()))));
  return Keep(caller, TRY(*std::move(opened)));
}

}  // namespace acceld::gateway
