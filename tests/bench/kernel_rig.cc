#include "tests/bench/kernel_rig.h"

#include <algorithm>
#include <thread>

#include "tests/bench/timing.h"

namespace acceld::bench {

uint32_t StepsFor(Duration time) {
  constexpr uint32_t kSteps = 100'000;
  Cell cell{};
  const double each = NanosecondsEach(1, [&] { Churn(cell, 1, kSteps); }) / kSteps;
  return static_cast<uint32_t>(static_cast<double>(time.count()) / each);
}

Trial KernelRig::Checked(const Writes& writes, int batch, const std::function<void()>& work) const {
  const std::span<Cell> written = cells.subspan(writes.first, writes.count);
  std::vector<Cell> expected(writes.count);
  for (uint32_t i = 0; i < writes.count; ++i) {
    Churn(expected[i], writes.first + i, writes.steps);
    expected[i].runs = kBatches * batch;
  }
  return [=] {
    std::fill(written.begin(), written.end(), Cell{});
    const double cost = NanosecondsEach(batch, work) / 1e3;
    const auto same = [](const Cell& a, const Cell& b) {
      return a.runs == b.runs && a.value == b.value;
    };
    Require(std::equal(written.begin(), written.end(), expected.begin(), same),
            "a kernel ran too often, too seldom or wrongly");
    // Threads that are still spinning fall asleep, and take nothing from the next trial.
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return cost;
  };
}

}  // namespace acceld::bench
