// The G rows that run kernels. Each kernel is `mix` in one block, whose result depends on every
// launch and on their order.
#include <sstream>

#include "tests/bench/team.h"
#include "tests/gpu/bench.h"
#include "tests/gpu/kernels.h"

namespace acceld::gpu {
namespace {

using bench::Require;
using bench::Samples;
using bench::Seconds;
using bench::Team;

constexpr unsigned kThreads = 256;

// Throws unless `result` is what so many runs of a chain of kernels, salted from 0 on, give.
void CheckMixed(const Bytes& result, const Bytes& source, int chains, uint32_t length) {
  Bytes expected(source.size());
  for (int chain = 0; chain < chains; ++chain) {
    for (uint32_t salt = 0; salt < length; ++salt) Mix(expected, source, salt);
  }
  Require(result == expected, "the kernels' bytes differ");
}

// The two sides have the same calls.
struct Ours {
  Ours(Client connected, const Bytes& source)
      : client(std::move(connected)),
        dst(client.allocate("cuda:0", source.size())),
        src(client.allocate("cuda:0", source.size())) {
    src.write(source);
  }

  Arguments Salted(uint32_t salt) const { return {dst, in(src), dst.size(), salt}; }
  void Launch(uint32_t salt) const { queue.launch(mix, {.block = kThreads}, Salted(salt)); }
  void Synchronize() const { queue.synchronize(); }
  Bytes Read() const { return dst.read(); }

  Client client;
  Kernel mix = client.load_module_file("cuda:0", KernelsPath()).kernel("mix");
  Queue queue = client.queue("cuda:0");
  Buffer dst;
  Buffer src;
};

struct Theirs {
  Theirs(const Direct& direct, const Bytes& source) : cuda(direct), size(source.size()) {
    cuda.Write(dst.get(), Bytes(size));
    cuda.Write(src.get(), source);
  }

  void Launch(uint32_t salt) const {
    kernels.Launch(mix, kThreads, dst.get(), src.get(), size, salt);
  }
  void Synchronize() const { cuda.Synchronize(); }
  Bytes Read() const { return cuda.Read(dst.get(), size); }

  const Direct& cuda;
  uint64_t size;
  Kernels kernels{cuda};
  CUfunction mix = kernels.Function("mix");
  std::shared_ptr<std::byte> dst = cuda.AllocateOnDevice(size);
  std::shared_ptr<std::byte> src = cuda.AllocateOnDevice(size);
};

// ---- G4 ----

constexpr int kProcesses = 8;
constexpr uint64_t kSmallKernelBytes = 4 * kKiB;
constexpr const char* kCheck = "check";

// A request is a number of launches and how many of them go before each wait, or kCheck.
template <typename Side, typename Link>
void ServeLaunches(const Link& link, const testing::Line& line) {
  const Bytes source = Pattern(kSmallKernelBytes, 4);
  const Side side(link, source);
  int launched = 0;
  bench::Serve(line, [&](const std::string& request) {
    int launches = 0;
    int burst = 0;
    if (request == kCheck) CheckMixed(side.Read(), source, launched, 1);
    std::istringstream(request) >> launches >> burst;
    for (int i = 1; i <= launches; ++i) {
      side.Launch(0);
      if (i % burst == 0) side.Synchronize();
    }
    launched += launches;
    return Samples{};
  });
}

// ---- G6 ----

constexpr uint32_t kChainLength = 100;

Executable OurChain(const Ours& side) {
  const Graph graph = side.client.graph();
  Nodes last;
  for (uint32_t salt = 0; salt < kChainLength; ++salt) {
    last = {graph.kernel("cuda:0", side.mix, {.block = kThreads}, side.Salted(salt), last)};
  }
  return graph.finalize();
}

std::shared_ptr<CUgraphExec_st> TheirChain(const Theirs& side) {
  const Direct& cuda = side.cuda;
  CUgraph graph = nullptr;
  CUDA_MUST(cuda, cuGraphCreate, &graph, 0);
  std::byte* dst = side.dst.get();
  std::byte* src = side.src.get();
  uint64_t size = side.size;
  CUgraphNode last = nullptr;
  for (uint32_t salt = 0; salt < kChainLength; ++salt) {
    std::array<void*, 4> arguments = {&dst, &src, &size, &salt};
    const CUDA_KERNEL_NODE_PARAMS launch{side.mix, 1, 1, 1, kThreads, 1, 1, 0, arguments.data()};
    CUgraphNode before = last;
    CUDA_MUST(cuda, cuGraphAddKernelNode, &last, graph, &before, salt > 0 ? 1 : 0, &launch);
  }
  CUgraphExec executable = nullptr;
  CUDA_MUST(cuda, cuGraphInstantiateWithFlags, &executable, graph, 0);
  CUDA_MUST(cuda, cuGraphDestroy, graph);
  return {executable, cuda.cuGraphExecDestroy};
}

}  // namespace

void LaunchWithContexts(const std::string& uuid) {
  std::vector<testing::Process> members;
  members.reserve(kProcesses);
  for (int i = 0; i < kProcesses; ++i) {
    members.emplace_back(
        [&](const testing::Line&) { ServeLaunches<Theirs>(Direct(uuid), bench::JoinTeam()); });
  }
  for (testing::Process& member : members) member.Wait();
}

void GroupLaunches(bench::Report& report) {
  const Rig rig;
  const Team ours = Team::Fork(kProcesses, [&](int, const testing::Line& line) {
    ServeLaunches<Ours>(connect({.dir = rig.daemon.dir(), .group = "bench"}), line);
  });
  // This process has used CUDA, so its children can only after an exec.
  const Team theirs = Team::Launch(
      kProcesses, {"/proc/self/exe", std::string(kLaunchersFlag), rig.cuda.context().gpu().uuid});
  for (const int burst : {1, 100}) {
    const int launches = rig.fake ? 100 : 500;
    const auto rate = [&](const Team& team) {
      return kProcesses * launches / 1e3 / Seconds([&] { team.Ask(Cat(launches, ' ', burst)); });
    };
    report.Compare(
        rig.Row(Cat(kProcesses, " processes launch ", burst, " and wait"), "a context each",
                bench::kThousandsPerSecond, 2),
        rig.rounds, [&] { return rate(ours); }, [&] { return rate(theirs); });
  }
  ours.Ask(kCheck);
  theirs.Ask(kCheck);
}

void ChainReplay(bench::Report& report) {
  const Rig rig;
  const Bytes source = Pattern(kThreads, 6);
  const Ours ours(connect({.dir = rig.daemon.dir(), .kernels = true}), source);
  const Theirs graphs(rig.cuda, source);
  const Theirs launches(rig.cuda, source);
  const Executable our_chain = OurChain(ours);
  const auto their_chain = TheirChain(graphs);

  const int replays = rig.fake ? 3 : 50;
  const auto trial = [replays](const auto& side, auto start) -> bench::Trial {
    return [&side, start, replays] {
      return 1e6 / replays * Seconds([&] {
               for (int i = 0; i < replays; ++i) {
                 start();
                 side.Synchronize();
               }
             });
    };
  };
  const auto launch_graph = [&] {
    CUDA_MUST(rig.cuda, cuGraphLaunch, their_chain.get(), rig.cuda.stream());
  };
  const auto launch_each = [&] {
    for (uint32_t salt = 0; salt < kChainLength; ++salt) launches.Launch(salt);
  };
  const std::vector<Samples> samples =
      bench::Interleave(rig.rounds, {trial(ours, [&] { ours.queue.launch(our_chain); }),
                                     trial(graphs, launch_graph), trial(launches, launch_each)});
  const int chains = replays * (rig.rounds + 1);  // With the round that warms up.
  for (const Bytes& result : {ours.Read(), graphs.Read(), launches.Read()}) {
    CheckMixed(result, source, chains, kChainLength);
  }

  const std::string name = Cat("replay a chain of ", kChainLength, " kernels");
  report.Add(rig.Row(name, "cuGraphLaunch", bench::kMicroseconds, 0.9), bench::Median(samples[0]),
             bench::Median(samples[1]));
  report.Add(rig.Row(name, "a loop of cuLaunchKernel", bench::kMicroseconds, 2),
             bench::Median(samples[0]), bench::Median(samples[2]));
}

}  // namespace acceld::gpu
