// Processes that do a benchmark's work when asked, and sleep in between. That is what lets ours
// and a peer that polls take turns on the same CPUs.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/bench/harness.h"
#include "tests/support/process.h"

namespace acceld::bench {

using testing::Line;

// A member's side: says that it is ready, then answers requests until the team ends.
void Serve(const Line& line, const std::function<Samples(const std::string& request)>& answer);

// The line of a member that was started with Team::Launch.
Line JoinTeam();

class Team {
 public:
  // These two return when every member is ready. `body` calls Serve.
  static Team Fork(int members, const std::function<void(int member, const Line&)>& body);
  // Runs a command which starts `members` processes that call JoinTeam and Serve.
  static Team Launch(int members, const std::vector<std::string>& command);

  Team(Team&&) = default;
  ~Team();

  // Asks all members at once, and returns each one's figures.
  std::vector<Samples> Ask(const std::string& request = "") const;

  // A trial that gives the least of the members' first figures. The team outlives it.
  Trial AsTrial(const std::string& request = "") const;

 private:
  Team() = default;

  void Gather(int members, const std::function<void(const std::string& path)>& start);

  std::vector<testing::Process> processes_;
  std::vector<Line> lines_;
};

}  // namespace acceld::bench
