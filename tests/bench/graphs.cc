// Graphs of host kernels: replaying them, and finalizing them.
#include <algorithm>

#include "proto/base/text.h"
#include "tests/bench/flow_graph.h"
#include "tests/bench/kernel_rig.h"
#include "tests/bench/rows.h"

namespace acceld::bench {
namespace {

using std::chrono::microseconds;

constexpr int kGraphRounds = 15;
constexpr Duration kBatchTime = microseconds(2000);

struct Workload {
  std::string name;
  Dag dag;
  Duration each{};  // At 0 the kernels are empty, but for the last, which shows that it ran.
  std::optional<double> target{};
  bool lightweight = false;
  bool two_devices = false;  // Nodes alternate between them.
  bool rebound = false;      // Each launch binds the cells to a slot, and follows an update.
};

class Replays {
 public:
  Replays(const KernelRig& rig, const Workload& load)
      : rig_(rig),
        load_(load),
        size_(load.dag.size()),
        first_busy_(load.each == Duration::zero() ? size_ - 1 : 0),
        steps_(StepsFor(load.each)) {}

  Graph Build() const {
    Graph graph = rig_.client.graph();
    const View cells = load_.rebound ? slot(0, rig_.memory.bytes.size()) : View(rig_.memory.buffer);
    for (uint32_t i = 0; i < size_; ++i) {
      const char* device = load_.two_devices && i % 2 == 1 ? "host:1" : kDevice;
      if (i < first_busy_) {
        graph.kernel(device, rig_.nothing, {}, {}, load_.dag[i]);
      } else {
        graph.kernel(device, rig_.churn, {}, {cells, i % KernelRig::kCells, steps_}, load_.dag[i]);
      }
    }
    return graph;
  }

  void Compare(Report& report) const {
    const Executable executable = Build().finalize();
    const auto ours = [&] {
      if (load_.rebound) {
        executable.update_argument(size_ - 1, 2, steps_);
        rig_.queue.launch(executable, {rig_.memory.buffer});
      } else {
        rig_.queue.launch(executable);
      }
      rig_.queue.synchronize();
    };
    const auto peer = [&](int threads) {
      return Checked(
          BuildFlowGraph(load_.dag, rig_.cells, {threads, load_.lightweight, first_busy_, steps_}));
    };
    const std::vector<Samples> samples =
        Interleave(kGraphRounds, {Checked(ours), peer(1), peer(2)});
    const double alone = Median(samples[1]);
    const double pair = Median(samples[2]);
    report.Add({load_.name,
                Cat("oneTBB flow graph, ", load_.lightweight ? "lightweight, " : "",
                    alone < pair ? "1 thread" : "2 threads"),
                kMicroseconds, load_.target},
               Median(samples[0]), std::min(alone, pair));
  }

  // The figure is for one node. The executable is launched once, outside the timed part.
  Trial Finalizing() const {
    return [this, graph = Build()] {
      std::optional<Executable> executable;
      const double seconds = Seconds([&] { executable = graph.finalize(); });
      const Cell& last = rig_.cells[(size_ - 1) % KernelRig::kCells];
      const uint64_t runs = last.runs;
      rig_.queue.launch(*executable);
      rig_.queue.synchronize();
      Require(last.runs == runs + 1, "the graph's last node did not run once");
      return seconds * 1e9 / size_;
    };
  }

 private:
  Trial Checked(const std::function<void()>& replay) const {
    const Duration guess = size_ * (load_.each + Duration(20)) + microseconds(1);
    return rig_.Checked({first_busy_, size_ - first_busy_, steps_},
                        static_cast<int>(std::max<int64_t>(1, kBatchTime / guess)), replay);
  }

  const KernelRig& rig_;
  const Workload& load_;
  const uint32_t size_;
  const uint32_t first_busy_;
  const uint32_t steps_;
};

void CompareAll(Report& report, const std::vector<Workload>& loads) {
  const KernelRig rig;
  for (const Workload& load : loads) Replays(rig, load).Compare(report);
}

}  // namespace

void ReplayEmptyKernels(Report& report) {
  CompareAll(report, {{.name = "chain of 1,000 empty kernels", .dag = Chain(1000), .target = 2},
                      {.name = "fan of 1,000 empty kernels", .dag = Fan(1000), .target = 2},
                      {.name = "the chain", .dag = Chain(1000), .lightweight = true},
                      {.name = "the fan", .dag = Fan(1000), .lightweight = true}});
}

void UntunedGraphs(Report& report) {
  CompareAll(
      report,
      {{"chain of 10, empty", Chain(10)},
       {"40 layers of 25, empty", Layers(40, 25)},
       {"random 1,000, empty", RandomDag(1000)},
       {.name = "chain of 1,000, empty, with a slot and an update",
        .dag = Chain(1000),
        .rebound = true},
       {.name = "random 1,000, empty, on two devices", .dag = RandomDag(1000), .two_devices = true},
       {"fan of 1,000, 1 us each", Fan(1000), microseconds(1)},
       {"random 1,000, 1 us each", RandomDag(1000), microseconds(1)},
       {.name = "random 1,000, 1 us each, all on a slot",
        .dag = RandomDag(1000),
        .each = microseconds(1),
        .rebound = true},
       {"chain of 100, 10 us each", Chain(100), microseconds(10)},
       {"25 layers of 4, 10 us each", Layers(25, 4), microseconds(10)},
       {.name = "25 layers of 4, 10 us each, on two devices",
        .dag = Layers(25, 4),
        .each = microseconds(10),
        .two_devices = true},
       {"chain of 10, 200 us each", Chain(10), microseconds(200)},
       {"5 layers of 2, 200 us each", Layers(5, 2), microseconds(200)},
       {"fan of 9, 1 ms each", Fan(9), microseconds(1000)}});
}

void Finalization(Report& report) {
  const KernelRig rig;
  for (const auto& [name, shape] : {std::pair("chain", &Chain), {"fan", &Fan}}) {
    const Workload large{name, shape(100'000)};
    const Workload small{name, shape(1000)};
    const Replays of_large(rig, large);
    const Replays of_small(rig, small);
    report.Compare({Cat("finalize a ", name, " of 100,000, for each node"), "the same of 1,000",
                    kNanoseconds, 1 / 1.5},
                   kGraphRounds, of_large.Finalizing(), of_small.Finalizing());
  }
}

}  // namespace acceld::bench
