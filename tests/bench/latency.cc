// Round trips between two cores.
#include <thread>

#include "proto/base/text.h"
#include "tests/bench/cpus.h"
#include "tests/bench/floors.h"
#include "tests/bench/peers.h"
#include "tests/bench/rows.h"
#include "tests/bench/timing.h"
#include "tests/support/daemon.h"

namespace acceld::bench {
namespace {

constexpr int kLatencyRounds = 150;
constexpr int kTrips = 400;         // In a batch.
constexpr int kSlowTrips = 100;     // In a batch, where a trip takes microseconds.
constexpr int kStreamed = 1 << 16;  // In a batch.

// Two pinned processes that each call their `step(side, trip)` with trips counted from 1.
template <typename Step>
Team StartPair(const TwoCpus& cpus, int batch, const Step& step) {
  return Team::Fork(2, [&](int side, const Line& line) {
    Pin(cpus[side]);
    uint32_t trip = 0;
    Serve(line, [&](const std::string&) {
      return Samples{NanosecondsEach(batch, [&] { step(side, ++trip); })};
    });
  });
}

// Lets a worker that is still spinning fall asleep, so that it takes nothing from the next trial.
void Settle() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

// Under a hypervisor two CPUs share a cache at some times and not at others, which changes every
// round trip severalfold. A bare cache line, passed before and after each trial, tells which it
// was.
class Modes {
 public:
  Modes(const TwoCpus& cpus, const std::vector<Trial>& trials) : readings_(trials.size()) {
    const auto baton = MakeShared<Baton>();
    const Team pair = StartPair(cpus, kSlowTrips,
                                [&](int side, uint32_t trip) { baton->PassSpinning(side, trip); });
    const Trial probe = pair.AsTrial();
    std::vector<Trial> probed;
    for (size_t i = 0; i < trials.size(); ++i) {
      probed.emplace_back([&, i] {
        readings_[i].push_back({probe(), trials[i](), probe()});
        return readings_[i].back().figure;
      });
    }
    // A mode can last for seconds.
    const Deadline deadline = DeadlineAfter(kLongestSearch);
    do {
      Interleave(kLatencyRounds, probed);
    } while (Clock::now() < deadline && !(Seen(false) && Seen(true)));
  }

  // Compares the first trial with another. The target is for the usual mode, where there is one.
  void Compare(Report& report, Case what, size_t peer) const {
    Add(report, what, peer, false);
    what.name += ", fast mode";
    if (Seen(false)) what.target.reset();
    Add(report, what, peer, true);
  }

 private:
  // A line's round trip is some 70 ns through a shared cache, and some 300 ns otherwise.
  static constexpr double kFastNanoseconds = 150;
  static constexpr size_t kEnoughReadings = 20;
  static constexpr std::chrono::seconds kLongestSearch{5};

  struct Reading {
    double before;
    double figure;
    double after;
  };

  Samples Figures(size_t trial, bool fast) const {
    Samples figures;
    for (const auto& [before, figure, after] : readings_[trial]) {
      if ((before < kFastNanoseconds) == fast && (after < kFastNanoseconds) == fast) {
        figures.push_back(figure);
      }
    }
    return figures;
  }

  bool Seen(bool fast) const {
    for (size_t trial = 0; trial < readings_.size(); ++trial) {
      if (Figures(trial, fast).size() < kEnoughReadings) return false;
    }
    return true;
  }

  void Add(Report& report, const Case& what, size_t peer, bool fast) const {
    if (Seen(fast)) return report.Add(what, Median(Figures(0, fast)), Median(Figures(peer, fast)));
    report.NotMeasured(
        what, fast ? "the cores were never in the fast mode" : "the cores stayed in the fast mode");
  }

  std::vector<std::vector<Reading>> readings_;
};

// A producer and a consumer on a BareRing. The producer waits for every `burst`-th command.
Team StartBareRing(const TwoCpus& cpus, int batch, int burst) {
  const auto ring = MakeShared<BareRing>();
  return Team::Fork(2, [&](int side, const Line& line) {
    Pin(cpus[side]);
    const auto used = std::min<uint64_t>(burst, BareRing::kBlocks) * kSmallBytes;
    uint64_t seed = 0;
    Serve(line, [&](const std::string&) {
      if (side == 1) return Samples{NanosecondsEach(batch * burst, [&] { ring->RunNext(); })};
      Stamp(std::span(ring->src).first(used), ++seed);
      const double cost = NanosecondsEach(batch, [&] {
        for (int i = 0; i < burst; ++i) ring->Submit(i % BareRing::kBlocks, i == burst - 1);
        ring->AwaitAnswer();
      });
      RequireStamp(std::span(ring->dst).first(used), seed);
      return Samples{cost / burst};
    });
  });
}

// Two pinned clients, each of which signals its own timeline and waits on the other's.
Team StartTimelines(const TwoCpus& cpus, const testing::Daemon& daemon, int batch, bool spin) {
  return Team::Fork(2, [&](int side, const Line& line) {
    Pin(cpus[side]);
    const Client client = daemon.Connect(spin);
    const Timeline mine = client.timeline();
    mine.publish(Cat("side-", side));
    const auto theirs = client.open_name<Timeline>(Cat("side-", 1 - side), testing::kPatience);
    uint64_t trip = 0;
    Serve(line, [&](const std::string&) {
      const double cost = NanosecondsEach(batch, [&] {
        ++trip;
        if (side == 0) mine.signal(trip);
        theirs.wait(trip);
        if (side == 1) mine.signal(trip);
      });
      Require(theirs.value() == trip, "a wait ended at the wrong value");
      return Samples{cost};
    });
  });
}

}  // namespace

void CopyAndWait(Report& report) {
  const TwoCpus cpus;
  const testing::Daemon daemon;
  const Team mpi = StartMpi({cpus[0], cpus[1]});
  const Team ring = StartBareRing(cpus, kTrips, 1);
  SmallCopier copier(daemon.Connect());
  const Trial ours = [&] {
    const double cost = copier.Checked([&] { return NanosecondsEach(kTrips, copier); });
    Settle();
    return cost;
  };
  const Modes modes(cpus, {ours, mpi.AsTrial(Cat("trips ", kTrips)), ring.AsTrial()});
  modes.Compare(report, {"copy 64 B and wait", "Open MPI round trip", kNanoseconds, 2}, 1);
  modes.Compare(report, {"copy 64 B and wait, to the floor", "bare ring", kNanoseconds}, 2);
}

void StreamOfCopies(Report& report) {
  const TwoCpus cpus;
  const testing::Daemon daemon;
  const Team ring = StartBareRing(cpus, 1, kStreamed);
  const Client client = daemon.Connect();
  const Queue queue = client.queue(kDevice);
  const Mapped dst(client, BareRing::kBlocks * kSmallBytes);
  const Mapped src(client, BareRing::kBlocks * kSmallBytes);
  std::vector<std::pair<View, View>> blocks;
  for (uint64_t at = 0; at < src.bytes.size(); at += kSmallBytes) {
    blocks.emplace_back(dst.buffer.view(at, kSmallBytes), src.buffer.view(at, kSmallBytes));
  }
  uint64_t seed = 0;
  const Trial ours = [&] {
    Stamp(src.bytes, ++seed);
    const double cost = NanosecondsEach(1, [&] {
      for (uint64_t pass = 0; pass < kStreamed / BareRing::kBlocks; ++pass) {
        for (const auto& [to, from] : blocks) queue.copy(to, from);
      }
      queue.synchronize();
    });
    RequireStamp(dst.bytes, seed);
    Settle();
    return 1e3 * kStreamed / cost;
  };
  report.Compare({"a stream of 64 B copies", "bare ring", kMillionsPerSecond, 0.5},
                 kLatencyRounds / 3, ours, [&] { return 1e3 / ring.AsTrial()(); });
}

void PingPong(Report& report) {
  const TwoCpus cpus;
  const testing::Daemon daemon;
  const Team ours = StartTimelines(cpus, daemon, kTrips, true);
  const Team mpi = StartMpi({cpus[0], cpus[1]});
  Modes(cpus, {ours.AsTrial(), mpi.AsTrial(Cat("trips ", kTrips))})
      .Compare(report, {"timeline ping-pong", "Open MPI round trip", kNanoseconds, 2}, 1);

  const Roudi roudi;
  const Team iceoryx = roudi.StartClients({cpus[0], cpus[1]});
  Modes(cpus, {ours.AsTrial(), iceoryx.AsTrial(Cat("trips ", kSlowTrips))})
      .Compare(report, {"timeline ping-pong, to iceoryx", "iceoryx, polling", kNanoseconds, 2}, 1);
}

void SleepingPingPong(Report& report) {
  const TwoCpus cpus;
  const testing::Daemon daemon;
  const Team ours = StartTimelines(cpus, daemon, kSlowTrips, false);
  const auto baton = MakeShared<Baton>();
  const Team futex = StartPair(cpus, kSlowTrips,
                               [&](int side, uint32_t trip) { baton->PassSleeping(side, trip); });
  report.Compare({"timeline ping-pong, sleeping", "bare futex round trip", kNanoseconds, 0.85},
                 kLatencyRounds, ours.AsTrial(), futex.AsTrial());
}

}  // namespace acceld::bench
