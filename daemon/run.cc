#include "daemon/run.h"

#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include <csignal>
#include <cstdlib>
#include <optional>

#include "daemon/broker/gateway_process.h"
#include "daemon/common/log.h"

namespace acceld {
namespace {

// Returns how many descriptors the tenants may use between them.
Result<uint64_t> RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0)
    return posix::ErrnoStatus("cannot raise RLIMIT_NOFILE");
  if (limit.rlim_cur < 2 * limits::kDescriptorsKeptBack) {
    return Fail(Code::kResourceExhausted, "RLIMIT_NOFILE is ", limit.rlim_cur, ", and must be ",
                2 * limits::kDescriptorsKeptBack, " or more");
  }
  return std::min<uint64_t>(limit.rlim_cur - limits::kDescriptorsKeptBack, limits::kDescriptors);
}

// Before any thread starts, so that all of them block the signals.
Result<posix::Fd> CatchStopSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  // Ignoring it, as a parent may have, would reap children before their status can be read.
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGINT);
  sigaddset(&stop, SIGTERM);
  sigprocmask(SIG_BLOCK, &stop, nullptr);
  return posix::Fd::From(signalfd(-1, &stop, SFD_CLOEXEC), "cannot catch signals");
}

void LogDevices(const v1::DeviceList& list, const health::Inventory& inventory) {
  for (const v1::Device& device : list.devices()) {
    Log(Level::kInfo, device.id(), ": ", device.name(), ", ", FormatSize(device.total_bytes()));
  }
  for (const health::Evidence& vendor : inventory.evidence()) {
    if (vendor.status.ok()) continue;
    Log(vendor.absent() ? Level::kInfo : Level::kWarning, "no ", vendor.vendor,
        " devices: ", vendor.status.message());
  }
}

// Never destroyed: when the process ends, the kernel frees the buffers faster than it could.
class Daemon {
 public:
  Daemon(const Settings& settings, EventLoop& loop)
      : settings_(settings), loop_(loop), offload_(loop), children_(loop) {}

  // Returns once the daemon is serving, or was told to stop.
  Status Start() {
    signals_ = TRY(CatchStopSignals());
    signal_watch_ = TRY(loop_.Watch(signals_.get(), EPOLLIN, [this](uint32_t) { stop_ = true; }));
    const uint64_t descriptors = TRY(RaiseDescriptorLimit());
    umask(022);
    directory_ = TRY(broker::RunDirectory::Claim(settings_.dir, settings_.gateway));

    inventory_.emplace(loop_, children_, TRY(Program::Find("acceld-monitor")), settings_);
    bool surveyed = false;
    const Undo survey = inventory_->Refresh([&] { surveyed = true; });
    if (!RunUntil([&] { return surveyed; })) return {};
    TRY(inventory_->evidence().back().status.In("cannot open the host device"));

    broker_.emplace(loop_, offload_, children_, *inventory_, TRY(Program::Find("acceld-worker")),
                    settings_);
    LogDevices(broker_->devices().Describe(), *inventory_);
    connections_.emplace(loop_, offload_, *broker_, descriptors);
    if (settings_.gateway) {
      gateway_.emplace(loop_, children_, *connections_, TRY(Program::Find("acceld-gateway")),
                       *directory_, settings_);
      gateway_->Start();
      if (!RunUntil([this] { return gateway_->first_start().has_value(); })) return {};
      TRY(*gateway_->first_start());
    }
    TRY(connections_->Accept(directory_->client_listener()));
    Log(Level::kInfo, "acceld " ACCELD_VERSION " is serving ", Quote(settings_.dir));
    sd_notify(0, "READY=1");
    return {};
  }

  // Returns false if the daemon was told to stop first.
  template <typename Condition>
  bool RunUntil(const Condition& condition) {
    while (!stop_ && !condition()) loop_.RunOnce(true);
    return !stop_;
  }

  void Stop() {
    sd_notify(0, "STOPPING=1");
    if (directory_) directory_->RemoveSockets();
    children_.KillAll(std::chrono::seconds(10));
  }

 private:
  const Settings& settings_;
  EventLoop& loop_;
  Offload offload_;
  Children children_;
  posix::Fd signals_;
  Undo signal_watch_;
  bool stop_ = false;
  std::optional<broker::RunDirectory> directory_;
  std::optional<health::Inventory> inventory_;
  std::optional<broker::Broker> broker_;
  std::optional<broker::Connections> connections_;
  std::optional<broker::GatewayProcess> gateway_;
};

[[noreturn]] void Exit(const Status& status) {
  Log(status.ok() ? Level::kInfo : Level::kError, status.ok() ? "stopped" : status.message());
  std::exit(status.ok() ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace

void Run(const Settings& settings) {
  StartLogging("acceld");
  const Result<std::unique_ptr<EventLoop>> loop = EventLoop::Create();
  if (!loop.ok()) Exit(loop.status());
  Daemon daemon(settings, **loop);
  const Status started = daemon.Start();
  if (started.ok()) daemon.RunUntil([] { return false; });
  daemon.Stop();
  Exit(started);
}

}  // namespace acceld
