#include "tests/bench/peers.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "proto/base/text.h"
#include "tests/bench/pool_mix.h"

namespace acceld::bench {
namespace {

std::vector<std::string> WithCpus(std::vector<std::string> command, const std::vector<int>& cpus) {
  for (const int cpu : cpus) command.push_back(Cat(cpu));
  return command;
}

void BecomeRoudi(const std::filesystem::path& folder) {
  std::ofstream config(folder / "roudi.toml");
  config << "[general]\nversion = 1\n[[segment]]\n";
  for (uint64_t size = 256; size <= PoolMix::kLargest; size *= 16) {
    config << "[[segment.mempool]]\nsize = " << size << "\ncount = 32\n";
  }
  config.close();
  const int log = open((folder / "log").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  testing::Become({"iox-roudi", "--config-file", folder / "roudi.toml"}, {});
}

}  // namespace

Team StartMpi(const std::vector<int>& cpus) {
  return Team::Launch(
      static_cast<int>(cpus.size()),
      WithCpus({"mpirun", "--allow-run-as-root", "-n", Cat(cpus.size()), "--bind-to", "none",
                "--stdin", "none", "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
                testing::BuiltPath("tests/bench_mpi")},
               cpus));
}

Roudi::Roudi() : process_([this](const Line&) { BecomeRoudi(folder_.path()); }) {
  std::string log;
  const auto ready = [&] {
    std::getline(std::ifstream(folder_.path() / "log"), log, '\0');
    return log.find("RouDi is ready") != std::string::npos;
  };
  testing::Eventually([&] { return ready() || !process_.running(); });
  if (!ready()) throw Unavailable("iox-roudi did not start: " + log);
}

Roudi::~Roudi() {
  // Only a clean stop removes its shared memory.
  process_.Signal(SIGTERM);
  process_.Wait();
}

Team Roudi::StartClients(const std::vector<int>& cpus) const {
  return Team::Launch(static_cast<int>(cpus.size()),
                      WithCpus({testing::BuiltPath("tests/bench_iceoryx")}, cpus));
}

}  // namespace acceld::bench
