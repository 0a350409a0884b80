#include "daemon/common/children.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include "daemon/common/child.h"
#include "proto/posix/socket.h"

namespace acceld {
namespace {

// glibc 2.35 does not name P_PIDFD.
constexpr auto kByPidFd = static_cast<idtype_t>(3);

// A copy numbered past all that a child is given, so that placing one never overwrites another.
Result<posix::Fd> OutOfTheWay(int fd) {
  return posix::Fd::From(fcntl(fd, F_DUPFD_CLOEXEC, 16), "cannot duplicate a descriptor");
}

Result<pid_t> Launch(const Program& program, std::vector<std::string> arguments,
                     const std::vector<int>& fds) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };

  std::vector<posix::Fd> copies;
  int place = kBrokerSocket;
  for (const int fd : fds) {
    copies.push_back(TRY(OutOfTheWay(fd)));
    posix_spawn_file_actions_adddup2(&actions, copies.back().get(), place++);
  }
  // A group of its own keeps a terminal's Ctrl-C for the broker, which stops its children in order.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  arguments.insert(arguments.begin(), program.name);
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();
  pid_t pid = 0;
  const int error = posix_spawn(&pid, Cat("/proc/self/fd/", program.file.get()).c_str(), &actions,
                                &attributes, argv.data(), environ);
  if (error != 0) return posix::ErrnoStatus("cannot start " + program.name, error);
  return pid;
}

}  // namespace

Result<posix::Fd> OpenProcess(pid_t pid) {
  return posix::Fd::From(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)),
                         "cannot watch a process");
}

Result<Program> Program::Find(const std::string& name) {
  const std::string path = std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
  const std::string what = "cannot open " + Quote(path);
  const posix::Fd file = TRY(posix::Fd::From(open(path.c_str(), O_PATH | O_CLOEXEC), what));
  posix::Fd kept = TRY(OutOfTheWay(file.get()));
  return Program{name, std::move(kept)};
}

Result<Children::Child> Children::Spawn(const Program& program, std::vector<std::string> arguments,
                                        std::span<const int> fds, OnExit on_exit) {
  auto [ours, theirs] = TRY(posix::SocketPair());
  std::vector<int> given = {theirs.get()};
  given.insert(given.end(), fds.begin(), fds.end());
  const pid_t pid = TRY(Launch(program, std::move(arguments), given));
  absl::Cleanup abandon = [pid] {
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  };

  const uint64_t serial = ++serial_;
  posix::Fd process = TRY(OpenProcess(pid));
  Undo watch = TRY(loop_.Watch(process.get(), EPOLLIN, [this, serial](uint32_t) { Reap(serial); }));
  std::move(abandon).Cancel();
  running_[serial] = {std::move(process), std::move(watch), std::move(on_exit)};
  return Child{pid, std::move(ours), Undo([this, serial] { Kill(serial); })};
}

void Children::KillAll(Duration timeout) {
  for (const auto& [serial, record] : running_) Kill(serial);
  const Deadline deadline = DeadlineAfter(timeout);
  for (const auto& [serial, record] : running_) {
    pollfd ended{record.process.get(), POLLIN, 0};
    poll(&ended, 1, MillisecondsUntil(deadline));
    siginfo_t info{};
    waitid(kByPidFd, record.process.get(), &info, WEXITED | WNOHANG);
  }
}

void Children::Kill(uint64_t serial) {
  const auto found = running_.find(serial);
  if (found == running_.end()) return;
  syscall(SYS_pidfd_send_signal, found->second.process.get(), SIGKILL, nullptr, 0);
}

void Children::Reap(uint64_t serial) {
  auto record = running_.extract(serial);
  siginfo_t info{};
  waitid(kByPidFd, record.mapped().process.get(), &info, WEXITED | WNOHANG);
  const char* signal = sigabbrev_np(info.si_status);
  record.mapped().on_exit(info.si_code == CLD_EXITED ? Cat("exited with status ", info.si_status)
                          : signal != nullptr        ? Cat("was killed by SIG", signal)
                                              : Cat("was killed by signal ", info.si_status));
}

}  // namespace acceld
