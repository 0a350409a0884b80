// The tenants' workers: started on first need, and forgotten when they go.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <vector>

#include "daemon/broker/device_table.h"
#include "daemon/broker/worker.h"
#include "daemon/common/settings.h"

namespace acceld::broker {

class Workers {
 public:
  Workers(EventLoop& loop, Children& children, Program program, const Settings& settings,
          const DeviceTable& devices);

  Result<std::shared_ptr<Worker>> For(Tenant& tenant);

  // Adds the workers' figures, those of past ones included. `stats` lists every device.
  void Report(v1::Stats& stats) const;

 private:
  struct Running {
    std::shared_ptr<Worker> worker;
    Charge descriptors;
  };

  EventLoop& loop_;
  Children& children_;
  Program program_;
  Duration driver_timeout_;
  v1::ToWorker configuration_;
  absl::flat_hash_map<const Tenant*, Running> running_;
  WorkerCounters past_{};
  uint64_t deaths_ = 0;
};

}  // namespace acceld::broker
