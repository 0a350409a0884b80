// Copies between devices that cannot reach each other, on a fake driver whose links have a set
// speed.
#include <algorithm>

#include "proto/base/sizes.h"
#include "tests/bench/bytes.h"
#include "tests/bench/rows.h"
#include "tests/fakes/fake_cuda.h"
#include "tests/support/daemon.h"

namespace acceld::bench {
namespace {

constexpr int kStagingRounds = 5;
constexpr uint64_t kBytes = 128 * kMiB;
constexpr uint64_t kGigabyte = 1'000'000'000;

// The speeds are in GB/s, and low enough that the fake's own copying keeps up.
void CompareWithHalves(Report& report, uint64_t out_speed, uint64_t in_speed) {
  fake::Machine machine{.devices = 2, .islands = {0, 1}};
  machine.bandwidths[static_cast<size_t>(fake::Route::kDeviceToHost)] = out_speed * kGigabyte;
  machine.bandwidths[static_cast<size_t>(fake::Route::kHostToDevice)] = in_speed * kGigabyte;
  const testing::FakeCuda cuda(machine);
  const testing::Daemon daemon({.environment = cuda.environment()});
  const Client client = daemon.Connect();
  const Mapped host(client, kBytes);
  const Buffer from = client.allocate("cuda:0", kBytes);
  const Buffer to = client.allocate("cuda:1", kBytes);
  const Queue first = client.queue("cuda:0");
  const Queue second = client.queue("cuda:1");
  const auto copy = [](const Queue& queue, const View& dst, const View& src) {
    return 1e3 * Seconds([&] {
             queue.copy(dst, src);
             queue.synchronize();
           });
  };

  uint64_t seed = 0;
  const Trial staged = [&] {
    Stamp(host.bytes, ++seed);
    copy(first, from, host.buffer);
    const double time = copy(first, to, from);
    std::fill(host.bytes.begin(), host.bytes.end(), std::byte{0});
    copy(second, host.buffer, to);
    RequireStamp(host.bytes, seed);
    return time;
  };
  const std::vector<Samples> samples =
      Interleave(kStagingRounds, {staged, [&] { return copy(first, host.buffer, from); },
                                  [&] { return copy(second, to, host.buffer); }});
  Require(cuda.count(fake::kPeerBytes) == 0, "the copy was not staged");
  report.Add({Cat("stage ", FormatSize(kBytes), ", out at ", out_speed, " GB/s, in at ", in_speed),
              "its slower half alone", kMilliseconds, 1 / 1.2},
             Median(samples[0]), std::max(Median(samples[1]), Median(samples[2])));
}

}  // namespace

void StagedCopies(Report& report) {
  CompareWithHalves(report, 2, 2);
  CompareWithHalves(report, 2, 3);
}

}  // namespace acceld::bench
