#include "tests/bench/team.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iterator>
#include <sstream>

#include "proto/posix/socket.h"
#include "tests/support/expect.h"

namespace acceld::bench {
namespace {

using testing::Must;

constexpr const char* kSocketVariable = "ACCELD_BENCH_TEAM";
constexpr const char* kStop = "stop";

Line Join(const std::string& path) { return Line(Must(posix::Connect(path, testing::kPatience))); }

}  // namespace

void Serve(const Line& line, const std::function<Samples(const std::string&)>& answer) {
  line.Say("ready");
  for (std::string request; (request = line.Hear()) != kStop;) {
    std::ostringstream figures;
    figures.precision(12);
    for (const double figure : answer(request)) figures << figure << ' ';
    line.Say(figures.str());
  }
}

Line JoinTeam() {
  const char* path = std::getenv(kSocketVariable);
  Require(path != nullptr, "this program is a part of the benchmarks, which start it themselves");
  return Join(path);
}

Team Team::Fork(int members, const std::function<void(int, const Line&)>& body) {
  Team team;
  team.Gather(members, [&](const std::string& path) {
    for (int member = 0; member < members; ++member) {
      team.processes_.emplace_back([&](const Line&) { body(member, Join(path)); });
    }
  });
  return team;
}

Team Team::Launch(int members, const std::vector<std::string>& command) {
  Team team;
  team.Gather(members, [&](const std::string& path) {
    team.processes_.push_back(testing::Process::Exec(command, {Cat(kSocketVariable, '=', path)}));
  });
  return team;
}

void Team::Gather(int members, const std::function<void(const std::string&)>& start) {
  const testing::TempDir folder;
  const std::string path = folder.path() / "team";
  const posix::Fd listener = Must(posix::Listen(path, 0600));
  start(path);
  testing::Eventually([&] {
    while (true) {
      posix::Fd socket(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!socket.valid()) return std::ssize(lines_) == members || !processes_[0].running();
      lines_.emplace_back(std::move(socket));
    }
  });
  Require(std::ssize(lines_) == members, "a process of the benchmark did not start");
  for (const Line& line : lines_) line.Hear();
}

Team::~Team() {
  if (std::uncaught_exceptions() == 0) {
    for (const Line& line : lines_) line.Say(kStop);
  } else {
    // Some may be spinning for a partner that has gone. mpirun passes this on, and cleans up.
    for (const testing::Process& process : processes_) process.Signal(SIGTERM);
  }
  for (testing::Process& process : processes_) process.Wait();
}

std::vector<Samples> Team::Ask(const std::string& request) const {
  for (const Line& line : lines_) line.Say(request);
  std::vector<Samples> answers;
  for (const Line& line : lines_) {
    std::istringstream figures(line.Hear());
    answers.emplace_back(std::istream_iterator<double>(figures), std::istream_iterator<double>());
  }
  return answers;
}

Trial Team::AsTrial(const std::string& request) const {
  return [this, request] {
    const std::vector<Samples> answers = Ask(request);
    return std::min_element(answers.begin(), answers.end())->at(0);
  };
}

}  // namespace acceld::bench
