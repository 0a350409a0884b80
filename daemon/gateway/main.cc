// acceld-gateway: gRPC and /metrics, in a process that the broker starts (gateway.proto).
#include <malloc.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <csignal>

#include "daemon/common/child.h"
#include "daemon/gateway/door.h"
#include "daemon/metrics/exporter.h"

namespace acceld::gateway {
namespace {

constexpr int kPublicListenerFd = kBrokerSocket + 1;
constexpr int kAdminListenerFd = kBrokerSocket + 2;

// Calls may still be running, and nothing here is worth waiting for them.
[[noreturn]] void Exit(const Status& status) {
  if (!status.ok()) Log(Level::kError, status.message());
  _exit(status.ok() ? 0 : 1);
}

[[noreturn]] void Serve(const BrokerLink& broker, const std::optional<std::string>& metrics_address,
                        bool metrics_optional) {
  Observer observer(broker, {.uid = geteuid(), .admin = true});
  const auto ask_for_stats = [&observer]() -> Result<v1::Stats> {
    v1::Request request;
    request.mutable_stats();
    return TRY(observer.Ask(request, {.deadline = DeadlineAfter(limits::kBrokerAnswerTime)}))
        .stats();
  };
  metrics::Exporter exporter(ask_for_stats);
  if (const Status status = metrics_address ? exporter.Listen(*metrics_address) : Status();
      !status.ok()) {
    if (!metrics_optional) Exit(status);
    Log(Level::kWarning, status.message(),
        "; going on without them (--metrics chooses another address)");
  }
  Door door(broker, posix::Fd(kPublicListenerFd), posix::Fd(kAdminListenerFd));
  Exit(door.Run());
}

}  // namespace
}  // namespace acceld::gateway

int main(int argc, char** argv) {
  const acceld::gateway::BrokerLink broker(acceld::BecomeChild("acceld-gateway"));
  // A terminal or systemd signals the whole group, and the broker decides what ends when.
  for (const int number : {SIGINT, SIGTERM, SIGPIPE}) std::signal(number, SIG_IGN);
  // Otherwise malloc gives a stream's messages back to the kernel, and faults the next ones in.
  mallopt(M_MMAP_THRESHOLD, 2 * acceld::limits::kGrpcMessageBytes);
  mallopt(M_TRIM_THRESHOLD, 8 * acceld::limits::kGrpcMessageBytes);

  std::optional<std::string> metrics_address;
  bool metrics_optional = false;
  CLI::App app("acceld's gRPC gateway. The daemon starts it.");
  app.add_option_function<std::string>(
      "--metrics", [&](const std::string& address) { metrics_address = address; },
      "Where to serve /metrics");
  app.add_flag("--metrics-optional", metrics_optional, "Go on if that address cannot be had");
  CLI11_PARSE(app, argc, argv);
  acceld::gateway::Serve(broker, metrics_address, metrics_optional);
}
