// What every benchmark program shares: interleaved trials, rows that compare ours with a peer, the
// table, the JSON file and the command line.
//
//   int main(int argc, char** argv) {
//     return bench::Main(argc, argv, {{"H7", [](bench::Report& report) {
//       report.Compare({"copy 256 MiB", "memcpy", bench::kGigabytesPerSecond, 1.8}, 15,
//                      [&] { return bytes / 1e9 / bench::Seconds(OurCopy); },
//                      [&] { return bytes / 1e9 / bench::Seconds(TheirCopy); });
//       bench::Require(destination == source, "the copy's bytes differ");
//     }}});
//   }
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "proto/base/clock.h"

namespace acceld::bench {

template <typename Action>
double Seconds(const Action& action) {
  const Deadline start = Clock::now();
  action();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Does a short piece of work and returns its figure.
using Trial = std::function<double()>;
using Samples = std::vector<double>;

// Runs every trial once to warm up, then once in each round, and returns each trial's samples. The
// order reverses from round to round, so that a drift of the machine favours none.
std::vector<Samples> Interleave(int rounds, const std::vector<Trial>& trials);

// The sample that `fraction` of the others do not exceed. There is at least one.
double Quantile(Samples samples, double fraction);
inline double Median(const Samples& samples) { return Quantile(samples, 0.5); }

// Throws unless a result is right, which withdraws the benchmark's rows and fails the program.
void Require(bool right, const char* otherwise);

// Thrown by a benchmark that this machine cannot run. Its rows so far stay.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Unit {
  const char* name;
  bool higher_is_better;
};

inline constexpr Unit kNanoseconds{"ns", false};
inline constexpr Unit kMicroseconds{"us", false};
inline constexpr Unit kMilliseconds{"ms", false};
inline constexpr Unit kMebibytes{"MiB", false};
inline constexpr Unit kGigabytesPerSecond{"GB/s", true};
inline constexpr Unit kMillionsPerSecond{"M/s", true};
inline constexpr Unit kThousandsPerSecond{"k/s", true};

struct Case {
  std::string name;
  std::string peer;  // What ours is compared with.
  Unit unit;
  std::optional<double> target{};  // The ratio to reach.
};

struct Row {
  std::string id, name, peer_name, unit;
  std::optional<double> ours, peer, ratio, target;  // A higher ratio is better.
  std::string not_measured;                         // The reason, or empty.
};

// Gathers one benchmark's rows.
class Report {
 public:
  explicit Report(std::string id) : id_(std::move(id)) {}

  void Add(const Case& what, double ours, double peer);
  // Adds the medians of two interleaved trials.
  void Compare(const Case& what, int rounds, const Trial& ours, const Trial& peer);
  void NotMeasured(const Case& what, const std::string& reason);
  // Adds the rows of another benchmark program's --json file.
  void Include(const std::string& path);

  const std::vector<Row>& rows() const { return rows_; }

 private:
  std::string id_;
  std::vector<Row> rows_;
};

struct Benchmark {
  std::string id;
  std::function<void(Report&)> run;
};

// Runs the benchmarks that the command line selects (--only, --json, --list, --require-all) and
// prints their table. Returns 1 if one of them threw anything but Unavailable, or if --require-all
// is given and a row was not measured. A missed target is shown, and is no failure.
int Main(int argc, char** argv, const std::vector<Benchmark>& benchmarks);

}  // namespace acceld::bench
