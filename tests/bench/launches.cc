// Host kernels launched on a queue, outside any graph.
#include <atomic>

#include "backends/host/threads.h"
#include "proto/base/sizes.h"
#include "tests/bench/kernel_rig.h"
#include "tests/bench/rows.h"

namespace acceld::bench {
namespace {

using std::chrono::microseconds;

constexpr int kLaunchRounds = 15;
constexpr int kThreads = 2;

// The floor is the same ring, with a command that the worker does on the spot.
void CompareWithCopies(Report& report, const KernelRig& rig, const char* name, int burst) {
  const int batch = 1 + 1000 / burst;
  const auto bursts = [&](const std::function<void()>& submit, const std::function<void()>& last) {
    return [&rig, submit, last, burst] {
      for (int i = 1; i < burst; ++i) submit();
      last();
      rig.queue.synchronize();
    };
  };
  const auto launch = [&](uint32_t cell) {
    return [&rig, arguments = Arguments{rig.memory.buffer, cell, 0U}] {
      rig.queue.launch(rig.churn, {}, arguments);
    };
  };
  const auto copy = [&rig, to = rig.memory.buffer.view(kKiB, kSmallBytes),
                     from = rig.memory.buffer.view(2 * kKiB, kSmallBytes)] {
    rig.queue.copy(to, from);
  };
  const Trial launches = rig.Checked({0, 1, 0}, batch, bursts(launch(1), launch(0)));
  const Trial copies = rig.Checked({}, batch, bursts(copy, copy));
  report.Compare(
      {name, "the same with copies of 64 B", kNanoseconds}, kLaunchRounds,
      [&] { return launches() * 1e3 / burst; }, [&] { return copies() * 1e3 / burst; });
}

// `launches` grids in a row on each of so many queues, against the same blocks in one plain loop.
void CompareWithThreads(Report& report, const KernelRig& rig, const std::string& name,
                        uint32_t queue_count, uint32_t launches, uint32_t blocks, Duration each) {
  const uint32_t steps = StepsFor(each);
  const Writes writes{0, queue_count * launches * blocks, steps};
  std::vector<Queue> queues(queue_count);
  for (Queue& queue : queues) queue = rig.client.queue(kDevice);
  const auto ours = [&] {
    for (uint32_t i = 0; i < queue_count * launches; ++i) {
      queues[i % queue_count].launch(rig.churn, {.grid = blocks}, rig.memory.buffer, i * blocks,
                                     steps);
    }
    for (const Queue& queue : queues) queue.synchronize();
  };
  const uint32_t threads = queue_count * blocks > 1 ? kThreads : 1;
  const auto bare = [&] {
    std::atomic<uint32_t> next = 0;
    backend::host::RunOnThreads(threads, [&] {
      for (uint32_t i = 0; (i = next++) < writes.count;) Churn(rig.cells[i], i, steps);
    });
  };
  const auto batch = static_cast<int>(1 + microseconds(1000) / (writes.count * each));
  report.Compare(
      {name, threads > 1 ? "the same loop on bare threads" : "a plain call", kMicroseconds},
      kLaunchRounds, rig.Checked(writes, batch, ours), rig.Checked(writes, batch, bare));
}

}  // namespace

void Launches(Report& report) {
  const KernelRig rig;
  CompareWithCopies(report, rig, "launch a kernel and wait", 1);
  CompareWithCopies(report, rig, "a stream of launches, each", 4096);
  for (const int time : {10, 200, 1000}) {
    CompareWithThreads(report, rig, Cat("launch a kernel of ", time, " us and wait"), 1, 1, 1,
                       microseconds(time));
  }
  CompareWithThreads(report, rig, "a grid of 4,096 blocks of 4 us", 1, 1, 4096, microseconds(4));
  CompareWithThreads(report, rig, "a grid of 16 blocks of 1 ms", 1, 1, 16, microseconds(1000));
  CompareWithThreads(report, rig, "64 grids of 64 blocks of 1 us", 1, 64, 64, microseconds(1));
  CompareWithThreads(report, rig, "two queues of 100 kernels of 30 us", 2, 100, 1,
                     microseconds(30));
}

}  // namespace acceld::bench
