// A test's side of a fake driver: a machine of its own, and the environment that puts a process on
// it. Mistakes in setting it up throw.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proto/posix/memory.h"
#include "tests/fakes/core/board.h"
#include "tests/support/process.h"

namespace acceld::testing {

// Declare it before the daemon that uses it. A `point` is a driver call's name, or one of the
// constants in board.h. Counts are of all processes together.
class FakeDriver {
 public:
  FakeDriver(const FakeDriver&) = delete;
  // Aborts the program if there are breaches that the test has not taken.
  ~FakeDriver();

  // "NAME=value" entries, for DaemonOptions::environment or RunProgram.
  const std::vector<std::string>& environment() const { return environment_; }
  const std::string& library() const { return library_; }

  // Puts this process on the machine. It is for a forked child that has not yet loaded the driver.
  void Enter() const;

  // Faults take effect at once, in processes that are running too.
  void FailAt(std::string_view point, int error, int times = fake::Fault::kAlways) const {
    board_->Inject(point, {fake::Fault::kError, error, times});
  }
  void CrashAt(std::string_view point, int times = fake::Fault::kAlways) const {
    board_->Inject(point, {fake::Fault::kCrash, 0, times});
  }
  void HangAt(std::string_view point, int times = fake::Fault::kAlways) const {
    board_->Inject(point, {fake::Fault::kHang, 0, times});
  }
  // Threads that hang there go on.
  void Heal(std::string_view point) const { board_->Inject(point, {}); }
  int hanging(std::string_view point) const { return board_->hanging(point); }

  uint64_t count(std::string_view point) const { return board_->count(point); }
  // Allocations and contexts.
  uint64_t used_bytes(int device) const;

  // Breaches of the vendor's contract since the last call, a line each. Empty if all is well.
  std::string TakeBreaches();

 protected:
  // `library` is under the build folder, and finds its board through `board_variable`.
  FakeDriver(const fake::Machine& machine, const std::string& library, const char* board_variable,
             const char* visible_devices_variable);

  // For a driver that needs more in its environment.
  void AddVariable(std::string_view name, std::string_view value);

 private:
  TempDir folder_;
  std::string library_;
  std::vector<std::string> environment_;
  posix::Mapping mapping_;
  fake::Board* board_;
  size_t breaches_taken_ = 0;
};

// For a process that uses several vendors' fakes at once. Each keeps its own board and devices.
std::vector<std::string> JointEnvironment(const std::vector<const FakeDriver*>& drivers);

}  // namespace acceld::testing
