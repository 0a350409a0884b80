#include "daemon/worker/devices.h"

#include <algorithm>

#include "acceld/v1/worker.pb.h"
#include "backends/vendors.h"

namespace acceld::worker {

Devices::Devices(const v1::ToWorker_Configure& configuration)
    : options_{configuration.host().devices(), configuration.host().bytes()} {
  for (const v1::Device& device : configuration.devices()) {
    vendors_[device.vendor()];
    entries_.push_back({device.id(),
                        device.vendor(),
                        device.uuid(),
                        device.vendor() == backend::kHost,
                        {device.peers().begin(), device.peers().end()},
                        nullptr});
  }
  first_host_ = static_cast<DeviceIndex>(
      std::find_if(entries_.begin(), entries_.end(), [](const Entry& e) { return e.is_host; }) -
      entries_.begin());
}

Result<backend::Device*> Devices::Open(DeviceIndex index) {
  Entry& entry = entries_[Raw(index)];
  Result<backend::Device*> device = OpenEntry(entry);
  if (!device.ok()) return device.status().In(Cat("cannot open ", entry.id));
  return device;
}

Result<backend::Device*> Devices::OpenEntry(Entry& entry) {
  Vendor& vendor = vendors_.at(entry.vendor);
  const std::lock_guard lock(vendor.mutex);
  if (!vendor.backend) vendor.backend = TRY(backend::Load(entry.vendor, options_));
  if (!entry.device) entry.device = TRY(vendor.backend->Open(entry.uuid));
  return entry.device.get();
}

}  // namespace acceld::worker
