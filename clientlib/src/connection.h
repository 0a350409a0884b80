// What all of a client's objects share: its sockets, and whether it can still be used.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "clientlib/src/requests.h"
#include "proto/shm/spinner.h"

namespace acceld::client {

class Connection {
 public:
  Connection(posix::Fd socket, bool spin);

  // The first request.
  Status Greet(const std::string& program, const Isolation& isolation, Deadline deadline);

  // Whether this process is a fork of the one that connected. Nothing may then be locked or sent.
  bool forked() const { return forks_at_birth_ != forks_.load(std::memory_order_relaxed); }
  bool ended() const { return state_.load() == State::kEnded; }

  // For what needs no daemon, such as reading mapped memory.
  Status CheckUsable() const { return forked() || ended() ? Refusal() : Status(); }
  // For what does. It knows of the daemon's death only once a wait or a request has met it.
  Status CheckConnected() const {
    return forked() || state_.load() != State::kConnected ? Refusal() : Status();
  }
  // The same, asking the kernel.
  Status Probe();

  Result<Requests*> Ask() {
    TRY(CheckUsable());
    return &requests_;
  }
  // For the requests of an ending, which others are refused by then.
  Requests& requests() { return requests_; }

  // Wakes every sleeper, and refuses what comes later. Returns false if it had ended already.
  bool End();

  // Notes that either socket has hung up, and says what that means.
  Status OnHangUp();

  int notices() const { return notices_.get(); }
  shm::Spinner& spinner() { return spinner_; }

 private:
  enum class State : uint8_t { kConnected, kLost, kEnded };

  Status Refusal() const;

  // How many forks lie between the first process to load the library and this one.
  static inline std::atomic<uint32_t> forks_ = 0;

  uint32_t forks_at_birth_ = forks_.load();
  std::atomic<State> state_ = State::kConnected;
  Requests requests_;
  posix::Fd notices_;
  shm::Spinner spinner_;
};

}  // namespace acceld::client
