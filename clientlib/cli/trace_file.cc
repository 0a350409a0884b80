#include "clientlib/cli/trace_file.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "clientlib/cli/report.h"
#include "proto/base/limits.h"

namespace acceld::cli {
namespace {

// The viewer has one numbering for processes and threads, in which 0 is the kernel's.
constexpr uint64_t kFirstProcess = 1;
constexpr uint64_t kFirstThread = kFirstProcess + limits::kDevices;

// Past this many, a stream that is still in use gets a second track.
constexpr size_t kThreadsRemembered = 1 << 16;

std::string Microseconds(int64_t ns) { return absl::StrFormat("%d.%03d", ns / 1000, ns % 1000); }

}  // namespace

std::string TraceFile::Head(const v1::DeviceList& devices) {
  std::vector<std::string> names;
  for (const v1::Device& device : devices.devices()) {
    names.push_back(
        absl::StrFormat(R"({"ph":"M","name":"process_name","pid":%d,"args":{"name":%s}})",
                        kFirstProcess + names.size(), JsonString(device.id())));
  }
  return "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n" + absl::StrJoin(names, ",\n");
}

std::string TraceFile::Body(const v1::TraceEvents& events) {
  std::string text;
  for (const v1::TraceEvents::Event& event : events.events()) {
    const uint64_t thread = ThreadOf(event, text);
    // A worker's times are in memory that its clients' kernels can reach.
    const int64_t start = std::max<int64_t>(event.start_ns(), 0);
    const int64_t end = std::max(event.end_ns(), start);
    absl::StrAppendFormat(
        &text,
        ",\n"
        R"({"ph":"X","name":%s,"pid":%d,"tid":%d,"ts":%s,"dur":%s,"args":{"bytes":%d}})",
        JsonString(event.name()), kFirstProcess + event.device(), thread, Microseconds(start),
        Microseconds(end - start), event.bytes());
  }
  return text;
}

std::string TraceFile::Tail() { return "\n]}\n"; }

uint64_t TraceFile::ThreadOf(const v1::TraceEvents::Event& event, std::string& text) {
  if (threads_.size() == kThreadsRemembered) threads_.clear();
  const auto [entry, is_new] = threads_.try_emplace(
      {event.device(), event.worker_pid(), event.track(), event.client_pid(), event.queue()},
      kFirstThread + threads_named_);
  if (is_new) {
    ++threads_named_;
    absl::StrAppendFormat(
        &text,
        ",\n"
        R"({"ph":"M","name":"thread_name","pid":%d,"tid":%d,"args":{"name":"pid %d queue %d"}})",
        kFirstProcess + event.device(), entry->second, event.client_pid(), event.queue());
  }
  return entry->second;
}

}  // namespace acceld::cli
