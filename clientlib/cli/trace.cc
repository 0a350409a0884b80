#include <csignal>
#include <iostream>

#include "clientlib/cli/commands.h"
#include "clientlib/cli/destination.h"
#include "clientlib/cli/report.h"
#include "clientlib/cli/rpc.h"
#include "clientlib/cli/trace_file.h"
#include "proto/base/sizes.h"

namespace acceld::cli {
namespace {

constexpr Duration kPause = std::chrono::milliseconds(20);
// Events may keep coming as fast as they are fetched.
constexpr Duration kTimeForLastEvents = std::chrono::seconds(2);

// The signals that end a trace in good order. Make it before gRPC starts its threads.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    for (const int number : {SIGINT, SIGTERM}) sigaddset(&signals_, number);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  // `time` is under a second.
  bool ComeWithin(Duration time) const {
    const timespec timeout{0, time.count()};
    return sigtimedwait(&signals_, nullptr, &timeout) > 0;
  }

 private:
  sigset_t signals_{};
};

Status Write(const Destination& destination, const std::string& text) {
  return destination.Write(std::as_bytes(std::span(text)));
}

}  // namespace

Status Trace(const Options& options, const std::string& file, Duration duration) {
  Destination destination(file);
  TRY(destination.Open());
  const StopSignals signals;
  v1::DeviceList devices;
  TRY(Call(options, "ListDevices", v1::ListDevicesRequest(), devices));
  const std::unique_ptr<Dialogue> daemon = TRY(Dialogue::Open(options, "Trace"));
  v1::TraceEvents events;
  TRY(daemon->Ask(v1::TraceRequest(), events));
  TRY(Write(destination, TraceFile::Head(devices)));
  std::cerr << "tracing "
            << (duration < Duration::zero() ? "until Ctrl-C" : "for " + FormatDuration(duration))
            << '\n';

  TraceFile text;
  Traced traced{file};
  const auto save = [&] {
    traced.events += events.events_size();
    traced.lost += events.lost();
    return Write(destination, text.Body(events));
  };
  TRY(save());
  Deadline end = DeadlineAfter(duration);
  Duration overtime;
  do {
    if (signals.ComeWithin(events.more() ? Duration::zero() : kPause)) {
      end = std::min(end, Clock::now());
    }
    overtime = Clock::now() - end;
    TRY(daemon->Ask(v1::TraceRequest(), events));
    TRY(save());
  } while (overtime < (events.more() ? kTimeForLastEvents : Duration::zero()));
  TRY(daemon->Close());

  TRY(Write(destination, TraceFile::Tail()));
  TRY(destination.Commit());
  Report(traced, options.json && !destination.is_standard_output());
  return {};
}

}  // namespace acceld::cli
