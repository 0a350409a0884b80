#include "tests/support/process.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <thread>

#include "proto/posix/memory.h"
#include "proto/posix/socket.h"

namespace acceld::testing {
namespace {

namespace fs = std::filesystem;

// Empty if the file has gone, as those in /proc do.
std::string Contents(const std::string& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

// The letter after the name in /proc/PID/stat, or 0.
char StateOf(pid_t pid) {
  const std::string stat = Contents(Cat("/proc/", pid, "/stat"));
  return stat.empty() ? '\0' : stat.at(stat.rfind(')') + 2);
}

}  // namespace

void Become(std::vector<std::string> command, std::vector<std::string> environment) {
  for (std::string& entry : environment) putenv(entry.data());
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
  execvp(arguments[0], arguments.data());
  throw std::system_error(errno, std::generic_category(), "cannot run " + command[0]);
}

bool Eventually(const std::function<bool()>& condition) {
  const Deadline deadline = DeadlineAfter(kPatience);
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
  return true;
}

fs::path BuiltPath(const std::string& relative) {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / relative;
}

TempDir::TempDir() {
  std::string pattern = fs::temp_directory_path() / "acceld-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  path_ = pattern;
  fs::permissions(path_, fs::perms{0755});
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void Line::Say(const std::string& text) const {
  const std::string line = text + '\n';
  if (send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL) != std::ssize(line)) {
    throw std::runtime_error("the other process has gone");
  }
}

std::string Line::Hear() const {
  std::string text;
  pollfd readable{socket_.get(), POLLIN, 0};
  char letter = 0;
  while (poll(&readable, 1, std::chrono::milliseconds(kPatience).count()) == 1 &&
         read(socket_.get(), &letter, 1) == 1) {
    if (letter == '\n') return text;
    text += letter;
  }
  throw std::runtime_error("the other process said nothing");
}

Process::Process(const std::function<void(const Line&)>& body) {
  auto ends = posix::SocketPair();
  std::fflush(nullptr);
  pid_ = ends.ok() ? fork() : -1;
  if (pid_ < 0) throw std::runtime_error("cannot start a process");
  line_ = Line(std::move(pid_ == 0 ? ends->second : ends->first));
  *ends = {};
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    body(line_);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "child process: %s\n", error.what());
    _exit(1);
  }
  std::fflush(nullptr);
  _exit(0);
}

Process::Process(Process&& other) noexcept
    : pid_(std::exchange(other.pid_, 0)), status_(other.status_), line_(std::move(other.line_)) {}

Process::~Process() {
  if (pid_ > 0) Kill();
}

Process Process::Exec(const std::vector<std::string>& command,
                      const std::vector<std::string>& environment) {
  return Process([&](const Line&) { Become(command, environment); });
}

void Process::Signal(int number) const {
  if (status_ < 0) kill(pid_, number);
}

int Process::Wait() {
  if (int raw = 0; status_ < 0 && TEMP_FAILURE_RETRY(waitpid(pid_, &raw, 0)) == pid_) {
    status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
  }
  return status_;
}

void Process::Kill() {
  Signal(SIGKILL);
  Wait();
}

bool Process::running() const { return status_ < 0 && !IsGone(pid_); }

Output RunProgram(const std::vector<std::string>& command,
                  const std::vector<std::string>& environment, const std::string& input) {
  posix::Fd streams[3];
  for (posix::Fd& stream : streams) stream = posix::Fd(memfd_create("stream", MFD_CLOEXEC));
  if (pwrite(streams[0].get(), input.data(), input.size(), 0) != std::ssize(input)) {
    throw std::runtime_error("cannot store a program's input");
  }
  Process child([&](const Line&) {
    for (int fd = 0; fd < 3; ++fd) dup2(streams[fd].get(), fd);
    Become(command, environment);
  });
  const int status = child.Wait();
  const auto written = [&](int fd) {
    std::ifstream file(Cat("/proc/self/fd/", streams[fd].get()), std::ios::binary);
    return std::string(std::istreambuf_iterator<char>(file), {});
  };
  return {status, written(1), written(2)};
}

std::vector<pid_t> ChildrenOf(pid_t parent, const std::string& name) {
  std::vector<pid_t> children;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    const pid_t pid = std::atoi(entry.path().filename().c_str());
    const std::string stat = pid > 0 ? Contents(entry.path() / "stat") : "";
    const size_t at = stat.find(Cat('(', name, ") "));
    if (at != std::string::npos && stat[at + name.size() + 3] != 'Z' &&
        std::atoi(&stat[at + name.size() + 5]) == parent) {
      children.push_back(pid);
    }
  }
  return children;
}

size_t OpenDescriptors(pid_t pid) {
  return std::distance(fs::directory_iterator(Cat("/proc/", pid, "/fd")), {});
}

uint64_t ResidentBytes(pid_t pid) {
  uint64_t pages = 0;
  std::ifstream(Cat("/proc/", pid, "/statm")) >> pages >> pages;
  return pages * posix::PageBytes();
}

bool IsAsleep(pid_t pid) { return StateOf(pid) == 'S'; }

bool IsGone(pid_t pid) {
  const char state = StateOf(pid);
  return state == '\0' || state == 'Z';
}

}  // namespace acceld::testing
