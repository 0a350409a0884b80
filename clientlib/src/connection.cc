#include "clientlib/src/connection.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

namespace acceld::client {

Connection::Connection(posix::Fd socket, bool spin)
    : requests_(std::move(socket), [this] { OnHangUp().Ignore(); }), spinner_(spin) {
  [[maybe_unused]] static const int kRegistered =
      pthread_atfork(nullptr, nullptr, [] { ++forks_; });
}

Status Connection::Greet(const std::string& program, const Isolation& isolation,
                         Deadline deadline) {
  notices_ = TRY(requests_.Hello(program, isolation, deadline));
  return {};
}

Status Connection::Probe() {
  pollfd hang_up{notices_.get(), 0, 0};
  return poll(&hang_up, 1, 0) == 1 ? OnHangUp() : CheckConnected();
}

bool Connection::End() {
  if (state_.exchange(State::kEnded) == State::kEnded) return false;
  shutdown(notices_.get(), SHUT_RDWR);
  return true;
}

Status Connection::OnHangUp() {
  State connected = State::kConnected;
  state_.compare_exchange_strong(connected, State::kLost);
  return Refusal();
}

Status Connection::Refusal() const {
  if (forked()) {
    return Fail(Code::kFailedPrecondition,
                "this client belongs to the process that forked this one: connect again here");
  }
  return ended() ? Fail(Code::kFailedPrecondition, "the client has been closed") : DaemonGone();
}

}  // namespace acceld::client
