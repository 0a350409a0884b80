#include "daemon/broker/workers.h"

namespace acceld::broker {
namespace {

// Its socket, notice socket and pidfd, and one message's worth in flight.
constexpr uint32_t kDescriptorsPerWorker = 3 + posix::kMaxFrameFds;

void AddTo(WorkerCounters& totals, const WorkerCounters& more) {
  for (size_t device = 0; device < totals.size(); ++device) {
    totals[device].copied_bytes.Add(more[device].copied_bytes.value());
    totals[device].filled_bytes.Add(more[device].filled_bytes.value());
  }
}

}  // namespace

Workers::Workers(EventLoop& loop, Children& children, Program program, const Settings& settings,
                 const DeviceTable& devices)
    : loop_(loop),
      children_(children),
      program_(std::move(program)),
      driver_timeout_(settings.driver_timeout) {
  v1::ToWorker::Configure& configure = *configuration_.mutable_configure();
  *configure.mutable_devices() = devices.Describe().devices();
  configure.mutable_host()->set_devices(settings.host_devices);
  configure.mutable_host()->set_bytes(settings.host_bytes);
  configure.set_spin(settings.spin);
}

Result<std::shared_ptr<Worker>> Workers::For(Tenant& tenant) {
  if (const auto found = running_.find(&tenant); found != running_.end()) {
    return found->second.worker;
  }
  Charge descriptors = TRY(tenant.TakeDescriptors(kDescriptorsPerWorker));
  std::shared_ptr<Worker> worker =
      TRY(Worker::Start({loop_, children_, program_, configuration_, driver_timeout_,
                         [this, &tenant](const Worker& gone, bool died) {
                           AddTo(past_, gone.counters());
                           deaths_ += died ? 1 : 0;
                           running_.erase(&tenant);
                         }}));
  running_[&tenant] = {worker, std::move(descriptors)};
  return worker;
}

void Workers::Report(v1::Stats& stats) const {
  WorkerCounters totals{};
  AddTo(totals, past_);
  for (const auto& [tenant, running] : running_) AddTo(totals, running.worker->counters());
  for (int device = 0; device < stats.devices_size(); ++device) {
    stats.mutable_devices(device)->set_copied_bytes(totals[device].copied_bytes.value());
    stats.mutable_devices(device)->set_filled_bytes(totals[device].filled_bytes.value());
  }
  stats.set_workers(running_.size());
  stats.set_worker_deaths(deaths_);
}

}  // namespace acceld::broker
