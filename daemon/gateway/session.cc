#include "daemon/gateway/session.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "acceld/v1/service.pb.h"

namespace acceld::gateway {
namespace {

constexpr char kClientKey[] = "acceld-client";

Result<std::string> NewId() {
  char secret[16];
  if (getentropy(secret, sizeof secret) != 0) return posix::ErrnoStatus("cannot make a client id");
  return absl::BytesToHexString({secret, sizeof secret});
}

Result<ConnectOptions> OptionsOf(const v1::ConnectRequest& request) {
  const v1::Isolation& isolation = request.isolation();
  // connect() would refuse it before it has taken over the socket.
  if (isolation.group().find('\0') != std::string::npos) {
    return Fail(Code::kInvalidArgument, "a group's name holds a NUL character");
  }
  return ConnectOptions{.program = request.program().empty() ? "grpc" : request.program(),
                        .spin = false,
                        .kernels = isolation.kernels(),
                        .group = isolation.group(),
                        .kernel_timeout = Duration(isolation.kernel_timeout_ns())};
}

Status NoSuchHandle(uint32_t handle) {
  return Fail(Code::kNotFound, "this client holds no handle ", handle);
}

}  // namespace

// Closing an object may wait for the broker, so below none is destroyed under the lock.

Result<uint32_t> Session::Keep(Object object, const Call& call,
                               std::shared_ptr<const void> parent) {
  TRY(call.patience().Check());
  auto entry = std::make_shared<const Entry>(
      Entry{Claim(TRY(handles_.Take())), std::move(parent), std::move(object)});
  const std::lock_guard lock(mutex_);
  do {
    ++last_handle_;
  } while (last_handle_ == 0 || !entries_.try_emplace(last_handle_, entry).second);
  return last_handle_;
}

Status Session::Release(uint32_t handle) {
  std::unique_lock lock(mutex_);
  const auto released = entries_.extract(handle);
  lock.unlock();
  return released ? Status() : NoSuchHandle(handle);
}

Result<std::shared_ptr<const Entry>> Session::Lookup(uint32_t handle) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(handle);
  if (found == entries_.end()) return NoSuchHandle(handle);
  return found->second;
}

void Session::Disconnect() {
  leaving_ = true;
  client_.close();
  Kill();
}

void Session::Kill() {
  shutdown(socket_.get(), SHUT_RDWR);
  std::unique_lock lock(mutex_);
  const auto released = std::exchange(entries_, {});
  lock.unlock();
}

Status Session::AwaitEnd(const Patience& patience) const {
  TRY(AwaitReady(socket_.get(), POLLRDHUP, patience));
  return leaving_ ? Status() : Fail(Code::kUnavailable, "the daemon has ended this client");
}

Status Sessions::Connect(Call& call) {
  const auto request = TRY(ReadRequest<v1::ConnectRequest>(call));
  const Allowance::Share share = TRY(clients_.Take());
  v1::ConnectReply reply;
  reply.set_client_id(TRY(NewId()));
  const std::shared_ptr<Session> session = TRY(Start(call, TRY(OptionsOf(request))));
  const absl::Cleanup end = [&] {
    session->Kill();
    const std::lock_guard lock(mutex_);
    by_id_.erase(reply.client_id());
  };
  {
    const std::lock_guard lock(mutex_);
    by_id_.emplace(reply.client_id(), session);
  }
  TRY(call.Write(reply));
  return session->AwaitEnd(call.patience());
}

Result<std::shared_ptr<Session>> Sessions::Start(const Call& call, ConnectOptions options) {
  posix::Fd socket = TRY(broker_.Connect(who_, call.PeerPid(), call.patience()));
  posix::Fd duplicate = TRY(posix::Fd::Duplicate(socket.get()));
  Client client;
  {
    const std::stop_callback give_up(call.patience().stop,
                                     [&duplicate] { shutdown(duplicate.get(), SHUT_RDWR); });
    options.socket = socket.release();
    client = connect(options);
  }
  return std::make_shared<Session>(std::move(client), std::move(duplicate), handles_,
                                   program_bytes_);
}

Result<std::shared_ptr<Session>> Sessions::Of(const Call& call) const {
  const std::optional<std::string> id = call.Metadata(kClientKey);
  if (!id) {
    return Fail(Code::kUnauthenticated, "this call needs a client: call Connect, keep its stream ",
                "open, and pass its client_id as the metadata \"", kClientKey, '"');
  }
  const std::lock_guard lock(mutex_);
  if (const auto found = by_id_.find(*id); found != by_id_.end()) return found->second;
  return Fail(Code::kUnauthenticated,
              "this tenant has no client of that id: a client ends with its Connect stream");
}

}  // namespace acceld::gateway
