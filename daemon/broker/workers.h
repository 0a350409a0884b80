// The workers of tenants, groups and single clients: started on first need, and forgotten when they
// go.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "daemon/broker/courier.h"
#include "daemon/broker/device_table.h"
#include "daemon/broker/traces.h"
#include "daemon/broker/worker.h"
#include "daemon/common/settings.h"

namespace acceld::broker {

// Clients with the same key share a worker.
struct WorkerKey {
  Tenant* tenant;
  // With either of these the worker may run its clients' code. With neither it is the tenant's.
  std::string group{};
  ClientId sole_client{};

  bool runs_kernels() const { return !group.empty() || sole_client != ClientId{}; }
  bool operator<(const WorkerKey& other) const {
    return std::tie(tenant, group, sole_client) <
           std::tie(other.tenant, other.group, other.sole_client);
  }
};

class Workers {
 public:
  Workers(EventLoop& loop, Children& children, Program program, const Settings& settings,
          const DeviceTable& devices);

  Result<std::shared_ptr<Worker>> For(const WorkerKey& key);

  // Counts a client of the key until the result is destroyed. A worker that runs kernels ends with
  // its last client, and so do they.
  Undo Join(const WorkerKey& key);

  // A session for a client of the tenant, in the tenant's shared worker.
  Result<std::shared_ptr<Courier>> NewCourier(Tenant& tenant);

  Traces& traces() { return traces_; }

  // Adds the workers' figures, those of past ones included. `stats` lists every device.
  void Report(v1::Stats& stats) const;

 private:
  struct Running {
    std::shared_ptr<Worker> worker;
    Charge descriptors;
    Charge counted;
    Undo traced;
  };

  EventLoop& loop_;
  Children& children_;
  Program program_;
  Duration driver_timeout_;
  v1::ToWorker configuration_;
  Traces traces_;
  std::map<WorkerKey, Running> running_;
  std::map<WorkerKey, uint32_t> members_;
  uint64_t last_serial_ = 0;
  uint64_t last_courier_ = UINT64_MAX / 2;  // Above every client's id.
  WorkerCounters past_{};
  uint64_t deaths_ = 0;
};

}  // namespace acceld::broker
