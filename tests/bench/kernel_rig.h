// A daemon, a client with the benchmarks' kernels, and cells for them to write, on two CPUs.
#pragma once

#include <span>

#include "tests/bench/bytes.h"
#include "tests/bench/churn.h"
#include "tests/bench/cpus.h"
#include "tests/bench/harness.h"
#include "tests/support/daemon.h"

namespace acceld::bench {

// How many steps of Churn take about so long.
uint32_t StepsFor(Duration time);

// Which cells a piece of work writes, and with how many steps.
struct Writes {
  uint32_t first;
  uint32_t count;
  uint32_t steps;
};

struct KernelRig {
  static constexpr uint32_t kCells = 4096;

  // Times `work` in batches of `batch`, and checks the cells. The figure is in microseconds.
  Trial Checked(const Writes& writes, int batch, const std::function<void()>& work) const;

  const TwoCpus cpus;
  const testing::Daemon daemon{{.flags = {"--host-devices", "2"}}};
  const Client client = connect({.dir = daemon.dir(), .kernels = true});
  const Queue queue = client.queue(kDevice);
  const Module module = client.load_module_file(kDevice, testing::BuiltPath("tests/bench.module"));
  const Kernel nothing = module.kernel("nothing");
  const Kernel churn = module.kernel("churn");
  const Mapped memory{client, kCells * sizeof(Cell)};
  const std::span<Cell> cells{reinterpret_cast<Cell*>(memory.bytes.data()), kCells};
};

}  // namespace acceld::bench
