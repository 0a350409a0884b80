// The C interface: clients, tokens and names.
#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "clientlib/src/abi/abi.h"
#include "clientlib/src/interop/courier.h"
#include "proto/base/names.h"
#include "proto/posix/directory.h"
#include "proto/posix/socket.h"

namespace acceld::client {
namespace {

Result<acceld_connect_options> ReadOptions(const acceld_connect_options* given) {
  if (given == nullptr) return acceld_connect_options{};
  constexpr size_t kFirstReleaseSize = offsetof(acceld_connect_options, group);
  if (given->struct_size < kFirstReleaseSize) {
    return Fail(Code::kInvalidArgument, "set struct_size to sizeof(acceld_connect_options)");
  }
  acceld_connect_options options{};
  const size_t known = std::min(given->struct_size, sizeof options);
  // A program built against a later header may leave what is new to us at zero, but not ask for it.
  const auto* bytes = reinterpret_cast<const char*>(given);
  if (std::any_of(bytes + known, bytes + given->struct_size, [](char c) { return c != 0; })) {
    return Fail(Code::kUnimplemented, "an option needs a later libacceld than " ACCELD_VERSION);
  }
  std::memcpy(&options, given, known);
  return options;
}

Result<bool> ShouldSpin(uint32_t flags) {
  const char* variable = secure_getenv("ACCELD_SPIN");
  const std::string_view setting = variable == nullptr ? "" : variable;
  if (!setting.empty() && setting != "on" && setting != "off") {
    return Fail(Code::kInvalidArgument, "ACCELD_SPIN is ", Quote(setting), ", not on or off");
  }
  return setting != "off" && (flags & ACCELD_CONNECT_NO_SPIN) == 0;
}

Result<posix::Fd> Dial(const acceld_connect_options& options, Duration timeout) {
  if ((options.flags & ACCELD_CONNECT_SOCKET) != 0) return posix::Fd(options.socket);
  const std::string dir = options.dir != nullptr ? options.dir : posix::DefaultClientDir();
  Result<posix::Fd> socket = posix::Connect(posix::ClientSocket(dir), timeout);
  const Code code = socket.status().code();
  if (code != Code::kNotFound && code != Code::kUnavailable) return socket;
  return Fail(Code::kUnavailable, socket.status().message(),
              ": start acceld, or set ACCELD_DIR to its directory");
}

Result<std::shared_ptr<Client>> Connect(const acceld_connect_options* given) {
  const acceld_connect_options options = TRY(ReadOptions(given));
  const Duration timeout =
      options.timeout_ns == 0 ? limits::kConnectTimeout : Duration(options.timeout_ns);
  const Deadline deadline = DeadlineAfter(timeout);
  posix::Fd socket = TRY(Dial(options, timeout));
  TRY(CheckFlags(options.flags,
                 ACCELD_CONNECT_NO_SPIN | ACCELD_CONNECT_SOCKET | ACCELD_CONNECT_KERNELS));
  if (options.group != nullptr) TRY(CheckName(options.group).In("cannot join the group"));
  const Isolation isolation{(options.flags & ACCELD_CONNECT_KERNELS) != 0, options.group,
                            Duration(std::max<int64_t>(options.kernel_timeout_ns, 0))};
  const bool spin = TRY(ShouldSpin(options.flags));
  auto connection = std::make_shared<Connection>(std::move(socket), spin);
  const std::string_view program =
      options.program != nullptr ? options.program : program_invocation_short_name;
  TRY(connection->Greet(Printable(program.substr(0, limits::kNameBytes)), isolation, deadline));
  return std::make_shared<Client>(std::move(connection));
}

// `request(requests, wanted)` asks the daemon.
template <typename Request>
Status Open(Client& client, acceld_buffer** buffer, acceld_timeline** timeline,
            const Request& request) {
  if (buffer == nullptr && timeline == nullptr) {
    return Fail(Code::kInvalidArgument, "there is nowhere to put what is opened");
  }
  const Wanted wanted = timeline == nullptr ? Wanted::kBuffer
                        : buffer == nullptr ? Wanted::kTimeline
                                            : Wanted::kEither;
  Grant grant = TRY(request(*TRY(client.connection().Ask()), wanted));
  std::shared_ptr<acceld_buffer> opened_buffer;
  std::shared_ptr<Timeline> opened_timeline;
  if (grant.is_timeline) {
    opened_timeline = TRY(Timeline::Open(client, std::move(grant)));
  } else {
    opened_buffer = TRY(MakeBuffer(client, grant));
  }
  if (timeline != nullptr)
    *timeline = opened_timeline ? new acceld_timeline{opened_timeline} : nullptr;
  if (buffer != nullptr) *buffer = opened_buffer ? HandOut(std::move(opened_buffer)) : nullptr;
  return {};
}

}  // namespace

extern "C" {

acceld_code acceld_connect(const acceld_connect_options* options, acceld_client** client) {
  return Guarded(
      [&]() -> Status {
        std::shared_ptr<Client> connected = TRY(Connect(options));
        *client = new acceld_client{std::move(connected)};
        return {};
      },
      client);
}

void acceld_client_disconnect(acceld_client* client) {
  if (client == nullptr || client->connection().forked()) return;
  if (Courier* courier = Courier::IfStarted()) courier->ForEachErrand(&Errand::Flush);
  client->client->Disconnect();
  Courier::Quiesce();
}

void acceld_client_close(acceld_client* client) {
  acceld_client_disconnect(client);
  Close(client);
}

acceld_code acceld_client_devices(acceld_client* client,
                                  void (*visit)(void*, const acceld_device_info*), void* context) {
  return Guarded(
      [&]() -> Status {
        return TRY(client->connection().Ask())->ListDevices([&](const acceld_device_info& device) {
          visit(context, &device);
        });
      },
      client, visit);
}

acceld_code acceld_client_names(acceld_client* client,
                                void (*visit)(void*, const acceld_name_info*), void* context) {
  return Guarded(
      [&]() -> Status {
        return TRY(client->connection().Ask())->ListNames([&](const acceld_name_info& name) {
          visit(context, &name);
        });
      },
      client, visit);
}

acceld_code acceld_client_remove_name(acceld_client* client, const char* name) {
  return Guarded([&]() -> Status { return TRY(client->connection().Ask())->RemoveName(name); },
                 client, name);
}

acceld_code acceld_client_open(acceld_client* client, const char* token, acceld_buffer** buffer,
                               acceld_timeline** timeline) {
  const auto request = [&](Requests& requests, Wanted wanted) {
    return requests.Open(token, wanted);
  };
  return Guarded([&] { return Open(*client->client, buffer, timeline, request); }, client, token);
}

acceld_code acceld_client_open_name(acceld_client* client, const char* name, int64_t timeout_ns,
                                    acceld_buffer** buffer, acceld_timeline** timeline) {
  const auto request = [&](Requests& requests, Wanted wanted) {
    return requests.OpenName(name, Duration(timeout_ns), wanted);
  };
  return Guarded([&] { return Open(*client->client, buffer, timeline, request); }, client, name);
}

}  // extern "C"
}  // namespace acceld::client
