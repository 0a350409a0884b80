// Small copies while others want the same worker and the same CPUs.
#include <algorithm>
#include <numeric>
#include <sstream>
#include <thread>

#include "proto/base/sizes.h"
#include "tests/bench/cpus.h"
#include "tests/bench/floors.h"
#include "tests/bench/rows.h"
#include "tests/bench/team.h"
#include "tests/support/daemon.h"

namespace acceld::bench {
namespace {

using std::chrono::milliseconds;

constexpr int kContentionRounds = 7;
constexpr milliseconds kWindow{200};

// Repeats `call` through the window that opens at `start`. Returns thousands of calls a second,
// and the longest time in milliseconds from one completion to the next.
template <typename Call>
Samples Hammer(Deadline start, const Call& call) {
  std::this_thread::sleep_until(start);
  double calls = 0;
  Duration worst{};
  for (Deadline last = start; last < start + kWindow;) {
    call();
    const Deadline now = Clock::now();
    worst = std::max(worst, now - std::exchange(last, now));
    calls += now < start + kWindow ? 1 : 0;
  }
  return {calls / kWindow.count(), std::chrono::duration<double, std::milli>(worst).count()};
}

// One side's rounds.
struct Tally {
  Samples total;
  Samples slowest;
  double worst_wait = 0;
};

// Returns ours, then the futex server's. The same processes are the clients of both.
std::array<Tally, 2> Race(int clients) {
  const testing::Daemon daemon;
  const auto server = MakeShared<FutexServer>();
  const testing::Process serving([&](const Line&) { server->Run(); });
  const Team team = Team::Fork(clients, [&](int member, const Line& line) {
    SmallCopier copier(daemon.Connect());
    FutexServer::Seat& seat = server->seats.at(member);
    Serve(line, [&](const std::string& request) {
      int side = 0;
      int64_t start_ns = 0;
      std::istringstream(request) >> side >> start_ns;
      const Deadline start{Duration(start_ns)};
      if (side == 0) return copier.Checked([&] { return Hammer(start, copier); });
      Stamp(seat.src, start_ns);
      Samples figures = Hammer(start, [&] { server->Call(seat); });
      RequireStamp(seat.dst, start_ns);
      return figures;
    });
  });

  std::array<Tally, 2> tallies;
  const auto trial = [&](int side) -> Trial {
    return [&, side] {
      const Deadline start = Clock::now() + milliseconds(10);
      Samples rates;
      Tally& tally = tallies.at(side);
      for (const Samples& answer : team.Ask(Cat(side, ' ', start.time_since_epoch().count()))) {
        rates.push_back(answer.at(0));
        tally.worst_wait = std::max(tally.worst_wait, answer.at(1));
      }
      tally.slowest.push_back(Quantile(rates, 0));
      return std::accumulate(rates.begin(), rates.end(), 0.0);
    };
  };
  const std::vector<Samples> totals = Interleave(kContentionRounds, {trial(0), trial(1)});
  tallies[0].total = totals[0];
  tallies[1].total = totals[1];
  return tallies;
}

void AddRace(Report& report, int clients, const std::string& name, double target,
             std::optional<double> fairness_target) {
  const auto [ours, peer] = Race(clients);
  report.Add({name, "futex server", kThousandsPerSecond, target}, Median(ours.total),
             Median(peer.total));
  if (clients > 1) {
    report.Add({name + ", the slowest", "our mean client", kThousandsPerSecond, fairness_target},
               Median(ours.slowest), Median(ours.total) / clients);
  }
  report.Add({name + ", worst wait", "futex server", kMilliseconds}, ours.worst_wait,
             peer.worst_wait);
}

}  // namespace

void ManyClients(Report& report) {
  const TwoCpus cpus;
  AddRace(report, FutexServer::kClients, "16 clients copy and wait", 2, 0.5);
}

void BesideBusyProcesses(Report& report) {
  const TwoCpus cpus;
  const auto burn = [](const Line&) {
    for (std::atomic<uint64_t> turns = 0;; ++turns) {
    }
  };
  const testing::Process busy[] = {testing::Process(burn), testing::Process(burn)};
  AddRace(report, 1, "1 client on busy CPUs", 0.8, {});
  AddRace(report, FutexServer::kClients, "16 clients on busy CPUs", 0.8, {});
}

void BesideAFlood(Report& report) {
  constexpr int kTicks = 400;
  const testing::Daemon daemon;
  SmallCopier copier(daemon.Connect());
  const Client flooder = daemon.Connect();
  const Queue queue = flooder.queue(kDevice);
  const Mapped dst(flooder, kGiB);
  const Mapped src(flooder, kGiB);
  Stamp(src.bytes, 1);
  const auto large_copy = [&] { queue.copy(dst.buffer, src.buffer); };

  Samples waits;
  Samples flooded_copies;
  const Trial flooded = [&] {
    // The flooder has a second copy queued whenever one ends.
    std::jthread flood([&](const std::stop_token& stop) {
      const Timeline done = flooder.timeline();
      const Deadline start = Clock::now();
      uint64_t copies = 0;
      while (!stop.stop_requested()) {
        large_copy();
        queue.signal(done, ++copies);
        done.wait(copies - 1);
      }
      queue.synchronize();
      const std::chrono::duration<double, std::micro> took = Clock::now() - start;
      flooded_copies.push_back(took.count() / static_cast<double>(copies));
    });
    for (int tick = 0; tick < kTicks; ++tick) {
      std::this_thread::sleep_for(milliseconds(1));
      waits.push_back(1e6 * copier.Checked([&] { return Seconds(copier); }));
    }
    return 0.0;
  };
  const Trial alone = [&] {
    return 1e6 * Seconds([&] {
             large_copy();
             queue.synchronize();
           });
  };
  const double duration = Median(Interleave(5, {alone, flooded})[0]);
  RequireStamp(dst.bytes, 1);
  const std::string peer = "a 1 GiB copy's duration";
  report.Add({"copy and wait beside a flood, p99", peer, kMicroseconds, 50}, Quantile(waits, 0.99),
             duration);
  report.Add({"copy and wait beside a flood, median", peer, kMicroseconds}, Median(waits),
             duration);
  report.Add({"copy and wait beside a flood, worst", peer, kMicroseconds}, Quantile(waits, 1),
             duration);
  report.Add({"a 1 GiB copy of that flood", peer, kMicroseconds}, Median(flooded_copies), duration);
}

}  // namespace acceld::bench
