// Serves /metrics for Prometheus. It keeps no figures: each scrape asks the broker.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "acceld/v1/control.pb.h"
#include "proto/base/result.h"

namespace prometheus {
class Collectable;
class Exposer;
}  // namespace prometheus

namespace acceld::metrics {

// Called from several threads, and returns in bounded time.
using StatsSource = std::function<Result<v1::Stats>()>;

class Exporter {
 public:
  explicit Exporter(StatsSource source);
  ~Exporter();

  // Serves HTTP at "HOST:PORT", on threads of its own.
  Status Listen(const std::string& address);

 private:
  std::shared_ptr<prometheus::Collectable> collector_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace acceld::metrics
