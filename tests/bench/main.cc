// Measures acceld, through its public interface and a real daemon, beside its peers.
#include <sys/resource.h>

#include <sstream>

#include "tests/bench/rows.h"
#include "tests/support/process.h"

namespace acceld::bench {
namespace {

// The GPU rows are a program of their own, which also runs where the peers here are missing.
void AddGpuRows(std::vector<Benchmark>& benchmarks) {
  const std::string program = testing::BuiltPath("tests/gpu_bench");
  if (!std::filesystem::exists(program)) return;
  std::istringstream ids(testing::RunProgram({program, "--list"}).out);
  for (std::string id; ids >> id;) {
    const auto run = [program, id](Report& report) {
      const testing::TempDir folder;
      const std::string json = folder.path() / "rows.json";
      const testing::Output output = testing::RunProgram({program, "--only", id, "--json", json});
      Require(output.status == 0, (output.out + output.err).c_str());
      report.Include(json);
    };
    benchmarks.push_back({id, run});
  }
}

// Some rows hold thousands of clients or buffers.
void RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace
}  // namespace acceld::bench

int main(int argc, char** argv) {
  namespace bench = acceld::bench;
  std::vector<bench::Benchmark> benchmarks = {
      {"H1", bench::CopyAndWait},
      {"H2", bench::StreamOfCopies},
      {"H3", bench::PingPong},
      {"H4", bench::SleepingPingPong},
      {"H5", bench::PoolAllocation},
      {"H6", bench::OpenAndMap},
      {"H7", bench::LargeCopy},
      {"H8", bench::StridedCopies},
      {"H9", bench::ManyClients},
      {"H10", bench::BesideAFlood},
      {"H11", bench::ReplayEmptyKernels},
      {"H15", bench::PutFile},
      {"H16", bench::FirstConnection},
      {"H17", bench::BesideBusyProcesses},
      {"copy", bench::UntunedCopies},
      {"alloc", bench::UntunedAllocations},
      {"idle", bench::IdleDaemon},
      {"scale", bench::CrowdedDaemon},
      {"launch", bench::Launches},
      {"graph", bench::UntunedGraphs},
      {"final", bench::Finalization},
      {"find", bench::PointerLookups},
      {"own", bench::PrivateCopies},
  };
#ifdef ACCELD_HAS_FAKE_CUDA
  benchmarks.push_back({"stage", bench::StagedCopies});
#endif
  bench::AddGpuRows(benchmarks);
  bench::RaiseDescriptorLimit();
  return bench::Main(argc, argv, benchmarks);
}
