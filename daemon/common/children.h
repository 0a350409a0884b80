// Starting, killing and reaping the broker's child processes.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <sys/types.h>

#include <span>
#include <string>
#include <vector>

#include "daemon/common/event_loop.h"

namespace acceld {

// Readable once the process has ended.
Result<posix::Fd> OpenProcess(pid_t pid);

// A program beside the daemon's own. It stays open, so that after an upgrade a running broker still
// starts children of its own version.
struct Program {
  static Result<Program> Find(const std::string& name);

  std::string name;
  posix::Fd file;
};

class Children {
 public:
  struct Child {
    pid_t pid = 0;
    posix::Fd socket;
    Undo kill;  // Destroying it kills the child.
  };
  // `how` is "exited with status 1" or "was killed by SIGSEGV".
  using OnExit = absl::AnyInvocable<void(const std::string& how)>;

  explicit Children(EventLoop& loop) : loop_(loop) {}

  // The child's descriptor 3 is a socket to us, and `fds` follow it.
  Result<Child> Spawn(const Program& program, std::vector<std::string> arguments,
                      std::span<const int> fds, OnExit on_exit);

  // Kills all, and waits for them unless a driver holds them past `timeout`. Calls no OnExit.
  void KillAll(Duration timeout);

 private:
  struct Record {
    posix::Fd process;
    Undo watch;
    OnExit on_exit;
  };

  void Kill(uint64_t serial);
  void Reap(uint64_t serial);

  EventLoop& loop_;
  absl::flat_hash_map<uint64_t, Record> running_;
  uint64_t serial_ = 0;
};

}  // namespace acceld
