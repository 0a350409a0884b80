// What the daemon costs when idle, and how its calls slow down when it is crowded.
#include <ctime>
#include <thread>

#include "proto/base/sizes.h"
#include "tests/bench/bytes.h"
#include "tests/bench/cpus.h"
#include "tests/bench/rows.h"
#include "tests/bench/timing.h"
#include "tests/support/daemon.h"

namespace acceld::bench {
namespace {

// Of the daemon's processes that are alive now.
double CpuSeconds(const testing::Daemon& daemon) {
  std::vector<pid_t> processes = testing::ChildrenOf(daemon.pid(), "acceld-monitor");
  for (const char* name : {"acceld-worker", "acceld-gateway"}) {
    for (const pid_t child : testing::ChildrenOf(daemon.pid(), name)) processes.push_back(child);
  }
  processes.push_back(daemon.pid());
  double seconds = 0;
  for (const pid_t process : processes) {
    clockid_t clock = 0;
    timespec used{};
    Require(clock_getcpuclockid(process, &clock) == 0 && clock_gettime(clock, &used) == 0,
            "cannot read a process's CPU time");
    seconds += static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
  }
  return seconds;
}

// A daemon whose clients each have a queue, with one more client that is timed.
class Crowd {
 public:
  Crowd(int clients, int buffers) {
    for (int i = 0; i < clients; ++i) {
      queues_.push_back(clients_.emplace_back(daemon_.Connect()).queue(kDevice));
    }
    for (int i = 0; i < buffers; ++i) {
      client_.allocate(kDevice, kSmallBytes).publish(Cat("buffer-", i));
      buffers_.push_back(client_.open_name(Cat("buffer-", i)));
    }
  }

  Trial Copying() {
    return [this] { return copier_.Checked([&] { return NanosecondsEach(400, copier_); }); };
  }

  Trial Allocating() const {
    return Microseconds([this] { return client_.allocate(kDevice, kSmallBytes); });
  }

  Trial Opening() const {
    return Microseconds([this] { return client_.open_name("buffer-0"); });
  }

 private:
  static Trial Microseconds(const std::function<Buffer()>& call) {
    return [call] {
      return NanosecondsEach(
                 20, [&] { Require(call().size() == kSmallBytes, "a buffer's size is wrong"); }) /
             1e3;
    };
  }

  const testing::Daemon daemon_;
  const Client client_ = daemon_.Connect();
  SmallCopier copier_{client_};
  std::vector<Client> clients_;
  std::vector<Queue> queues_;
  std::vector<Buffer> buffers_;
};

}  // namespace

void IdleDaemon(Report& report) {
  constexpr int kClients = 100;
  constexpr std::chrono::seconds kRest{3};
  const testing::Daemon daemon(
      {.gateway = std::filesystem::exists(testing::BuiltPath("bin/accelctl"))});
  std::vector<SmallCopier> clients;
  clients.reserve(kClients);
  for (int i = 0; i < kClients; ++i) clients.emplace_back(daemon.Connect());

  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  const double before = CpuSeconds(daemon);
  std::this_thread::sleep_for(kRest);
  // Counting at least a microsecond keeps the ratio finite.
  const double used = std::max(CpuSeconds(daemon) - before, 1e-6);
  report.Add({"CPU with 100 idle clients", "the budget", {"%core", false}, 1},
             100 * used / kRest.count(), 0.1);
  report.Add({"broker's memory with 100 idle clients", "the budget", kMebibytes, 1},
             static_cast<double>(testing::ResidentBytes(daemon.pid())) / kMiB,
             40 + kClients * 32.0 * kKiB / kMiB);
}

void CrowdedDaemon(Report& report) {
  const TwoCpus cpus;
  Crowd few(10, 100);
  const auto compare = [&](Crowd many, const std::string& among, const std::string& peer) {
    constexpr int kRounds = 30;
    constexpr double kTarget = 1 / 1.5;
    report.Compare({"copy and wait among " + among, peer, kNanoseconds, kTarget}, kRounds,
                   many.Copying(), few.Copying());
    report.Compare({"allocate among " + among, peer, kMicroseconds, kTarget}, kRounds,
                   many.Allocating(), few.Allocating());
    report.Compare({"open a name among " + among, peer, kMicroseconds, kTarget}, kRounds,
                   many.Opening(), few.Opening());
  };
  try {
    compare(Crowd(1000, 100), "1,000 clients", "among 10");
    compare(Crowd(10, 10'000), "10,000 buffers", "among 100");
  } catch (const Error& error) {
    if (error.code() == ACCELD_RESOURCE_EXHAUSTED) throw Unavailable(error.what());
    throw;
  }
}

}  // namespace acceld::bench
