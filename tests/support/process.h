// Real processes for tests and benchmarks. Mistakes in setting one up throw.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "proto/posix/fd.h"

namespace acceld::testing {

// How long anything that should happen may take before a test gives up on it.
inline constexpr std::chrono::seconds kPatience{60};

// Whether `condition` came true within kPatience.
bool Eventually(const std::function<bool()>& condition);

// A path under the build folder (or the bundle) that this program is in: BuiltPath("bin/acceld").
std::filesystem::path BuiltPath(const std::string& relative);

// A folder that anyone may enter, removed with its contents when destroyed.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// Replaces this process with a program found through PATH. `environment` adds "NAME=value" entries.
[[noreturn]] void Become(std::vector<std::string> command, std::vector<std::string> environment);

// Lines of text between a process and its child.
class Line {
 public:
  explicit Line(posix::Fd socket) : socket_(std::move(socket)) {}

  void Say(const std::string& text) const;
  // Throws if the other side has gone, or says nothing within kPatience.
  std::string Hear() const;

 private:
  posix::Fd socket_;
};

// A child process, killed when this is destroyed or the test program dies.
class Process {
 public:
  // Forks and runs `body`. The child exits with 0, or with 1 after printing what `body` threw.
  explicit Process(const std::function<void(const Line&)>& body);
  Process(Process&& other) noexcept;
  ~Process();

  // A child that calls Become.
  static Process Exec(const std::vector<std::string>& command,
                      const std::vector<std::string>& environment = {});

  pid_t pid() const { return pid_; }
  void Say(const std::string& text) const { line_.Say(text); }
  std::string Hear() const { return line_.Hear(); }

  void Signal(int number) const;
  // The exit status, or 128 plus the signal that ended it.
  int Wait();
  // SIGKILL, then Wait.
  void Kill();
  bool running() const;

 private:
  pid_t pid_ = 0;
  int status_ = -1;
  Line line_{posix::Fd()};
};

struct Output {
  int status;
  std::string out;
  std::string err;
};

// Runs a program to its end, with `input` on its standard input.
Output RunProgram(const std::vector<std::string>& command,
                  const std::vector<std::string>& environment = {}, const std::string& input = "");

// Sanitizers hold on to freed memory, so under one a process's size says nothing.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kResidentBytesTell = false;
#else
inline constexpr bool kResidentBytesTell = true;
#endif

// What /proc says about a process.
std::vector<pid_t> ChildrenOf(pid_t parent, const std::string& name);
size_t OpenDescriptors(pid_t pid);
uint64_t ResidentBytes(pid_t pid);
bool IsAsleep(pid_t pid);
bool IsGone(pid_t pid);

}  // namespace acceld::testing
