// A daemon with one host device of 256 MiB, and a client of it.
#pragma once

#include <grp.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "proto/base/limits.h"
#include "tests/support/bytes.h"
#include "tests/support/daemon.h"
#include "tests/support/expect.h"

namespace acceld::testing {

using namespace std::chrono_literals;

class WithDaemon : public ::testing::Test {
 protected:
  static constexpr uint64_t kCapacity = 256 * kMiB;

  explicit WithDaemon(std::vector<std::string> flags = {})
      : daemon({.flags = [&] {
          flags.insert(flags.end(), {"--host-memory", "256M"});
          return flags;
        }()}) {}

  Buffer Allocate(uint64_t size) const { return client.allocate("host:0", size); }
  uint64_t Used() const { return UsedBytes(client); }

  // A process that runs `body` with a client of its own.
  Process Peer(const std::function<void(const Client&, const Line&)>& body) const {
    return Process([&](const Line& parent) { body(daemon.Connect(), parent); });
  }

  // One that says "waiting", and then how `wait` ended. Returns once it sleeps in the wait.
  template <typename Prepare>
  Process Sleeper(const Prepare& prepare) const {
    Process sleeper = Peer([&](const Client& own, const Line& parent) {
      const auto wait = prepare(own, parent);
      parent.Say("waiting");
      parent.Say(Outcome(wait));
    });
    EXPECT_EQ(sleeper.Hear(), "waiting");
    EXPECT_TRUE(Eventually([&] { return IsAsleep(sleeper.pid()); }));
    return sleeper;
  }

  Daemon daemon;
  Client client = daemon.Connect();
};

// For tests that need a second tenant, which only root can become.
class WithTenants : public WithDaemon {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "only root can act as a second tenant";
  }

  static void BecomeStranger() {
    constexpr uid_t kNobody = 65534;
    if (setgroups(0, nullptr) != 0 || setgid(kNobody) != 0 || setuid(kNobody) != 0) {
      throw std::runtime_error("cannot change uid");
    }
  }

  Process Stranger(const std::function<void(const Client&, const Line&)>& body) const {
    return Process([&](const Line& parent) {
      BecomeStranger();
      body(daemon.Connect(), parent);
    });
  }
};

inline bool IsReadable(int fd, std::chrono::milliseconds timeout) {
  pollfd readable{fd, POLLIN, 0};
  return poll(&readable, 1, static_cast<int>(timeout.count())) == 1;
}

}  // namespace acceld::testing
