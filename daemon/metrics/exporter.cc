#include "daemon/metrics/exporter.h"

#include <CivetServer.h>
#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>

#include <charconv>

namespace acceld::metrics {
namespace {

using prometheus::Labels;

// The samples of one scrape.
class Scrape {
 public:
  void Gauge(const char* name, const char* help, uint64_t value, const Labels& labels = {}) {
    auto& family = prometheus::BuildGauge().Name(name).Help(help).Register(registry_);
    family.Add(labels).Set(static_cast<double>(value));
  }

  void Counter(const char* name, const char* help, uint64_t value, const Labels& labels = {}) {
    auto& family = prometheus::BuildCounter().Name(name).Help(help).Register(registry_);
    family.Add(labels).Increment(static_cast<double>(value));
  }

  std::vector<prometheus::MetricFamily> families() const { return registry_.Collect(); }

 private:
  prometheus::Registry registry_;
};

void AddDevice(Scrape& scrape, const v1::Stats::Device& stats) {
  const v1::Device& device = stats.device();
  const Labels id = {{"device", device.id()}};
  Labels identity = {{"device", device.id()},
                     {"uuid", device.uuid()},
                     {"vendor", device.vendor()},
                     {"name", device.name()}};
  if (!device.pci_address().empty()) identity.emplace("pci_address", device.pci_address());
  scrape.Gauge("acceld_device_info", "A device's identity.", 1, identity);
  scrape.Gauge("acceld_device_memory_capacity_bytes", "The memory that buffers may take up.",
               device.total_bytes(), id);
  scrape.Gauge("acceld_device_memory_used_bytes", "The memory that buffers take up.",
               device.used_bytes(), id);
  scrape.Gauge("acceld_device_buffers", "Buffers on the device.", stats.buffers(), id);
  scrape.Counter("acceld_copied_bytes_total", "Bytes that queues have copied to the device.",
                 stats.copied_bytes(), id);
  scrape.Counter("acceld_peer_copied_bytes_total",
                 "The part of the copied bytes that came directly from another accelerator.",
                 stats.peer_bytes(), id);
  scrape.Counter("acceld_staged_copied_bytes_total",
                 "The part of the copied bytes that came from another device through host memory.",
                 stats.staged_bytes(), id);
  scrape.Counter("acceld_filled_bytes_total", "Bytes that queues have filled on the device.",
                 stats.filled_bytes(), id);
}

void AddNode(Scrape& scrape, const v1::Stats& stats) {
  for (const v1::Stats::Device& device : stats.devices()) AddDevice(scrape, device);
  scrape.Gauge("acceld_clients", "Connected clients.", stats.clients());
  scrape.Gauge("acceld_workers", "Worker processes.", stats.workers());
  scrape.Gauge("acceld_names", "Published names.", stats.names());
  scrape.Counter("acceld_client_deaths_total", "Clients that ended without disconnecting.",
                 stats.client_deaths());
  scrape.Counter("acceld_worker_deaths_total", "Workers that ended without being told to.",
                 stats.worker_deaths());
}

class Collector : public prometheus::Collectable {
 public:
  explicit Collector(StatsSource source) : source_(std::move(source)) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    const Result<v1::Stats> stats = source_();
    Scrape scrape;
    scrape.Gauge("acceld_build_info", "The daemon's release.", 1, {{"version", ACCELD_VERSION}});
    scrape.Gauge("acceld_up", "Whether the broker answered this scrape.", stats.ok() ? 1 : 0);
    if (stats.ok()) AddNode(scrape, *stats);
    return scrape.families();
  }

 private:
  StatsSource source_;
};

// The HTTP server tells why it cannot start only to its log callback, which gets no context of
// ours. It does so on the thread that starts it.
std::string& FirstComplaint() {
  thread_local std::string text;
  return text;
}

// The HTTP server takes more than HOST:PORT: lists, and ports alone, which it opens to everybody.
Status CheckAddress(std::string_view address) {
  const size_t colon = address.rfind(':');
  if (colon == std::string_view::npos || colon == 0) {
    return Fail(Code::kInvalidArgument, "it names no host: --metrics takes off or HOST:PORT, with ",
                "127.0.0.1 for this machine alone or 0.0.0.0 for every interface");
  }
  if (address.find_first_of(",= \t") != std::string_view::npos) {
    return Fail(Code::kInvalidArgument, "--metrics takes a single HOST:PORT");
  }
  uint16_t port = 0;
  const char* const end = address.data() + address.size();
  if (std::from_chars(address.data() + colon + 1, end, port).ptr != end || port == 0) {
    return Fail(Code::kInvalidArgument, "the port is not a number from 1 to 65535");
  }
  return {};
}

}  // namespace

Exporter::Exporter(StatsSource source)
    : collector_(std::make_shared<Collector>(std::move(source))) {}

Exporter::~Exporter() = default;

Status Exporter::Listen(const std::string& address) {
  const std::string what = Cat("cannot serve metrics at ", Quote(address));
  TRY(CheckAddress(address).In(what));
  CivetCallbacks callbacks;
  callbacks.log_message = [](const mg_connection*, const char* message) {
    if (FirstComplaint().empty()) FirstComplaint() = message;
    return 1;
  };
  try {
    // A connection holds a thread, so a silent one is dropped well before a scrape would time out.
    exposer_ = std::make_unique<prometheus::Exposer>(
        std::vector<std::string>{"listening_ports", address, "num_threads", "4",
                                 "request_timeout_ms", "2000"},
        &callbacks);
  } catch (const CivetException&) {
    return Fail(Code::kUnavailable, what, ": ", Printable(std::exchange(FirstComplaint(), {})));
  }
  exposer_->RegisterCollectable(collector_);
  return {};
}

}  // namespace acceld::metrics
