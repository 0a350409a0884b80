#include "daemon/broker/workers.h"

namespace acceld::broker {
namespace {

// Its three sockets and its pidfd, and one message's worth in flight.
constexpr uint32_t kDescriptorsPerWorker = 4 + posix::kMaxFrameFds;

void AddTo(WorkerCounters& totals, const WorkerCounters& more) {
  for (size_t device = 0; device < totals.devices.size(); ++device) {
    auto& paths = totals.devices[device].bytes;
    for (size_t path = 0; path < paths.size(); ++path) {
      paths[path].Add(more.devices[device].bytes[path].value());
    }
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

Result<std::shared_ptr<Worker>> Workers::For(const WorkerKey& key) {
  if (const auto found = running_.find(key); found != running_.end()) return found->second.worker;
  Charge counted = key.runs_kernels() ? TRY(key.tenant->workers.Take()) : Charge();
  Charge descriptors = TRY(key.tenant->TakeDescriptors(kDescriptorsPerWorker));
  std::shared_ptr<Worker> worker =
      TRY(Worker::Start({loop_, children_, program_, configuration_, driver_timeout_,
                         ++last_serial_, [this, key](const Worker& gone, bool died) {
                           AddTo(past_, gone.counters());
                           deaths_ += died ? 1 : 0;
                           running_.erase(key);
                         }}));
  running_[key] = {worker, std::move(descriptors), std::move(counted),
                   traces_.Follow(*key.tenant, *worker)};
  return worker;
}

Result<std::shared_ptr<Courier>> Workers::NewCourier(Tenant& tenant) {
  return std::make_shared<Courier>(TRY(For({&tenant})), ClientId{++last_courier_});
}

Undo Workers::Join(const WorkerKey& key) {
  if (!key.runs_kernels()) return {};
  ++members_[key];
  return Undo([this, key] {
    if (--members_[key] > 0) return;
    members_.erase(key);
    if (const auto found = running_.find(key); found != running_.end())
      found->second.worker->Retire();
  });
}

void Workers::Report(v1::Stats& stats) const {
  WorkerCounters totals{};
  AddTo(totals, past_);
  for (const auto& [key, running] : running_) AddTo(totals, running.worker->counters());
  for (int index = 0; index < stats.devices_size(); ++index) {
    const DeviceCounters& total = totals.devices[index];
    v1::Stats::Device& device = *stats.mutable_devices(index);
    device.set_peer_bytes(total.Total(Path::kPeer));
    device.set_staged_bytes(total.Total(Path::kStaged));
    device.set_copied_bytes(total.Total(Path::kDirect) + device.peer_bytes() +
                            device.staged_bytes());
    device.set_filled_bytes(total.Total(Path::kFill));
  }
  stats.set_workers(running_.size());
  stats.set_worker_deaths(deaths_);
}

}  // namespace acceld::broker
