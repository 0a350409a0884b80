// A real daemon in a folder of its own, for one test or benchmark.
#pragma once

#include <acceld/acceld.hpp>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/process.h"

namespace acceld::testing {

struct DaemonOptions {
  std::vector<std::string> flags{};
  std::vector<std::string> environment{};  // "NAME=value"
  // Whether to serve gRPC. Metrics stay off unless `flags` has --metrics.
  bool gateway = false;
  // Whether the daemon sees the machine's own GPUs. Otherwise each vendor's variable for visible
  // devices hides them, unless `environment` sets it.
  bool real_gpus = false;
};

class Daemon {
 public:
  // Returns once the daemon has reported that it is ready, as it does to systemd. Throws otherwise.
  explicit Daemon(DaemonOptions options = {});
  // Stops it, and aborts the program unless it stops cleanly with no sanitizer report.
  ~Daemon();

  std::string dir() const { return folder_.path() / "run"; }
  pid_t pid() const { return process_->pid(); }
  std::vector<pid_t> workers() const { return ChildrenOf(pid(), "acceld-worker"); }
  // What it and its children have logged.
  std::string log() const;

  Client Connect(bool spin = true) const { return connect({.dir = dir(), .spin = spin}); }

  // Starts it again in the same folder, after Stop or Kill.
  void Start();
  // SIGTERM. Returns the exit status.
  int Stop();
  void Kill();

 private:
  DaemonOptions options_;
  TempDir folder_;
  std::optional<Process> process_;
};

uint64_t UsedBytes(const Client& client, const std::string& device = "host:0");

}  // namespace acceld::testing
