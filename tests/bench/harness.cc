#include "tests/bench/harness.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>

#include "proto/base/text.h"

namespace acceld::bench {
namespace {

using Json = nlohmann::ordered_json;

Json ToJson(const Row& row) {
  const auto figure = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
  Json json = {{"id", row.id},
               {"case", row.name},
               {"unit", row.unit},
               {"ours", figure(row.ours)},
               {"peer", figure(row.peer)},
               {"peer_name", row.peer_name},
               {"ratio", figure(row.ratio)},
               {"target", figure(row.target)}};
  if (!row.not_measured.empty()) json["not_measured"] = row.not_measured;
  return json;
}

Row FromJson(const Json& json) {
  const auto figure = [&](const char* key) {
    return json.at(key).is_null() ? std::nullopt : std::optional(json.at(key).get<double>());
  };
  return {json.at("id"),   json.at("case"),  json.at("peer_name"),
          json.at("unit"), figure("ours"),   figure("peer"),
          figure("ratio"), figure("target"), json.value("not_measured", "")};
}

// Three digits, with no exponent for a large figure.
std::string Rounded(std::optional<double> value) {
  if (!value) return "-";
  char text[32];
  std::snprintf(text, sizeof text, *value < 100 ? "%.3g" : "%.0f", *value);
  return text;
}

constexpr const char* kColumns = "%-6s %-48s %8s %8s %-5s %7s %6s %-6s %s\n";

void Print(const Row& row) {
  if (!row.not_measured.empty()) {
    std::printf("%-6s %-48s not measured: %s\n", row.id.c_str(), row.name.c_str(),
                Printable(row.not_measured).c_str());
    return;
  }
  const char* verdict = !row.target ? "" : row.ratio >= row.target ? "met" : "MISSED";
  std::printf(kColumns, row.id.c_str(), row.name.c_str(), Rounded(row.ours).c_str(),
              Rounded(row.peer).c_str(), row.unit.c_str(), Rounded(row.ratio).c_str(),
              Rounded(row.target).c_str(), verdict, row.peer_name.c_str());
}

// Returns whether the benchmark ran without a fault.
bool Run(const Benchmark& benchmark, Report& report) {
  const Case whole{"", "", {"", true}};
  try {
    benchmark.run(report);
  } catch (const Unavailable& reason) {
    report.NotMeasured(whole, reason.what());
  } catch (const std::exception& fault) {
    report = Report(benchmark.id);
    report.NotMeasured(whole, Cat("FAILED: ", fault.what()));
    return false;
  }
  return true;
}

}  // namespace

std::vector<Samples> Interleave(int rounds, const std::vector<Trial>& trials) {
  for (const Trial& trial : trials) trial();
  std::vector<Samples> samples(trials.size());
  for (int round = 0; round < rounds; ++round) {
    for (size_t turn = 0; turn < trials.size(); ++turn) {
      const size_t which = round % 2 == 0 ? turn : trials.size() - 1 - turn;
      samples[which].push_back(trials[which]());
    }
  }
  return samples;
}

double Quantile(Samples samples, double fraction) {
  Require(!samples.empty(), "there are no samples");
  const auto at = samples.begin() + std::lround(fraction * static_cast<double>(samples.size() - 1));
  std::nth_element(samples.begin(), at, samples.end());
  return *at;
}

void Require(bool right, const char* otherwise) {
  if (!right) throw std::runtime_error(otherwise);
}

void Report::Add(const Case& what, double ours, double peer) {
  const double ratio = what.unit.higher_is_better ? ours / peer : peer / ours;
  rows_.push_back({id_, what.name, what.peer, what.unit.name, ours, peer, ratio, what.target, ""});
}

void Report::Compare(const Case& what, int rounds, const Trial& ours, const Trial& peer) {
  const std::vector<Samples> samples = Interleave(rounds, {ours, peer});
  Add(what, Median(samples[0]), Median(samples[1]));
}

void Report::NotMeasured(const Case& what, const std::string& reason) {
  rows_.push_back({id_, what.name, what.peer, what.unit.name, {}, {}, {}, what.target, reason});
}

void Report::Include(const std::string& path) {
  for (const Json& row : Json::parse(std::ifstream(path))) rows_.push_back(FromJson(row));
}

int Main(int argc, char** argv, const std::vector<Benchmark>& benchmarks) {
  std::vector<std::string> ids(benchmarks.size());
  std::transform(benchmarks.begin(), benchmarks.end(), ids.begin(),
                 [](const Benchmark& benchmark) { return benchmark.id; });
  std::vector<std::string> only;
  std::string json_path;
  bool list = false;
  bool require_all = false;
  CLI::App app("Measures acceld beside its peers. A higher ratio is better.");
  app.add_option("--only", only, "Run just these rows")
      ->delimiter(',')
      ->transform(CLI::IsMember(ids, CLI::ignore_case));
  app.add_option("--json", json_path, "Also write the rows to this file");
  app.add_flag("--list", list, "Print the rows' ids and stop");
  app.add_flag("--require-all", require_all, "Fail if a row cannot be measured");
  CLI11_PARSE(app, argc, argv);
  if (list) {
    for (const std::string& id : ids) std::puts(id.c_str());
    return 0;
  }

  Json json = Json::array();
  // Saving before the first row finds a bad path early, and after each keeps an interrupted run.
  const auto save = [&] {
    if (json_path.empty()) return true;
    const std::string text = json.dump(2, ' ', false, Json::error_handler_t::replace);
    if (std::ofstream(json_path) << text << std::endl) return true;
    std::perror(Cat("cannot write ", Quote(json_path)).c_str());
    return false;
  };
  if (!save()) return 1;

  int status = 0;
  std::printf(kColumns, "id", "case", "ours", "peer", "unit", "ratio", "target", "", "against");
  for (const Benchmark& benchmark : benchmarks) {
    if (!only.empty() && std::count(only.begin(), only.end(), benchmark.id) == 0) continue;
    Report report(benchmark.id);
    if (!Run(benchmark, report)) status = 1;
    for (const Row& row : report.rows()) {
      if (require_all && !row.not_measured.empty()) status = 1;
      Print(row);
      json.push_back(ToJson(row));
    }
    std::fflush(stdout);
    if (!save()) return 1;
  }
  return status;
}

}  // namespace acceld::bench
