// acceld: reads the command line, and runs the daemon.
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "backends/vendors.h"
#include "daemon/run.h"
#include "proto/base/sizes.h"
#include "proto/posix/directory.h"

namespace acceld {
namespace {

// An option whose text `parse` turns into `value`, which must be more than zero.
template <typename T>
CLI::Option* AddQuantity(CLI::App& app, const std::string& flag, T& value,
                         Result<T> (*parse)(std::string_view), const std::string& help) {
  return app.add_option_function<std::string>(
      flag,
      [flag, &value, parse](const std::string& text) {
        const Result<T> parsed = parse(text);
        if (!parsed.ok()) throw CLI::ValidationError(flag, parsed.status().message());
        if (*parsed == T{}) throw CLI::ValidationError(flag, "it must be more than 0");
        value = *parsed;
      },
      help);
}

template <typename T>
CLI::Option* AddChoice(CLI::App& app, const std::string& flag, T& value,
                       const std::map<std::string, T>& choices, const std::string& help) {
  return app
      .add_option_function<std::string>(
          flag, [&value, choices](const std::string& text) { value = choices.at(text); }, help)
      ->check(CLI::IsMember(choices).description(""));
}

// By its form alone, since a device that has gone missing must not keep the daemon from starting.
bool MayNameAccelerator(const std::string& name) {
  constexpr size_t kShortestUuid = 16;
  const size_t colon = name.find(':');
  if (colon == std::string::npos) return name == "all" || name.size() >= kShortestUuid;
  const std::string vendor = name.substr(0, colon);
  uint32_t number = 0;
  return vendor != backend::kHost &&
         std::count(backend::kVendors.begin(), backend::kVendors.end(), vendor) > 0 &&
         absl::SimpleAtoi(name.substr(colon + 1), &number) && name == Cat(vendor, ':', number);
}

std::pair<std::string, std::string> ParsePair(const std::string& text) {
  std::vector<std::string> names = absl::StrSplit(text == "all" ? "all,all" : text, ',');
  for (std::string& name : names) absl::StripAsciiWhitespace(&name);
  if (names.size() != 2 || !std::all_of(names.begin(), names.end(), MayNameAccelerator) ||
      (names[0] == names[1] && names[0] != "all")) {
    throw CLI::ValidationError("--no-peer",
                               Quote(text) + " is not two accelerators, such as cuda:0,cuda:1");
  }
  return {names[0], names[1]};
}

void Describe(CLI::App& app, Settings& settings) {
  app.set_version_flag("--version", "acceld " ACCELD_VERSION);
  app.add_option("--dir", settings.dir, "Where the sockets go (also ACCELD_DIR)")
      ->type_name("DIR")
      ->check([](const std::string& dir) { return dir.empty() ? "it is empty" : ""; })
      ->capture_default_str();
  app.add_option("--host-devices", settings.host_devices, "How many host devices there are")
      ->type_name("N")
      ->check(CLI::Range(1U, limits::kDevicesPerVendor))
      ->capture_default_str();
  AddQuantity(app, "--host-memory", settings.host_bytes, ParseSize,
              "The capacity of each host device; by default they share half of the memory")
      ->type_name("SIZE");
  app.add_option("--metrics", settings.metrics, "Where /metrics is served")
      ->type_name("HOST:PORT|off")
      ->capture_default_str();
  app.add_flag_callback(
      "--no-gateway", [&settings] { settings.gateway = false; },
      "Serve libacceld alone: no gRPC, accelctl or metrics");
  app.add_option("--spin", settings.spin, "Whether workers spin briefly before they sleep")
      ->type_name("on|off");
  AddQuantity(app, "--driver-timeout", settings.driver_timeout, ParseDuration,
              "How long a driver's call may take before it counts as hung; by default " +
                  FormatDuration(limits::kDriverTimeout))
      ->type_name("DURATION");
  AddQuantity(app, "--kernel-timeout", settings.kernel_timeout, ParseDuration,
              "How long a kernel may run before its worker is ended; by default there is no limit")
      ->type_name("DURATION");
  AddChoice(
      app, "--host-modules", settings.host_modules,
      {{"own", HostModules::kOwnUid}, {"all", HostModules::kAll}, {"none", HostModules::kNone}},
      "Who may load host modules, which run as the daemon; by default its own uid")
      ->type_name("own|all|none");
  app.add_option_function<std::vector<std::string>>(
         "--no-peer",
         [&settings](const std::vector<std::string>& pairs) {
           for (const std::string& pair : pairs) settings.no_peer.push_back(ParsePair(pair));
         },
         "Stage the copies between two accelerators, by id or UUID; `all` is any of them")
      ->type_name("A,B");
}

}  // namespace
}  // namespace acceld

int main(int argc, char** argv) {
  acceld::Settings settings{.dir = acceld::posix::DefaultDaemonDir()};
  CLI::App app("Owns this node's accelerators, and lets many processes share them.", "acceld");
  acceld::Describe(app, settings);
  CLI11_PARSE(app, argc, argv);
  settings.metrics_chosen = app.count("--metrics") > 0;
  acceld::Run(settings);
}
