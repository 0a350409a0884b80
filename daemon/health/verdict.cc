#include "daemon/health/verdict.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

#include "backends/vendors.h"

namespace acceld::health {
namespace {

// Why the device is not ready, if it is not.
Status Examine(const v1::Device& device, const Evidence& evidence) {
  TRY(evidence.status);
  for (const v1::Findings::Found& found : evidence.findings.found()) {
    if (found.device().uuid() == device.uuid()) return {};
  }
  return Fail(Code::kNotFound, "the driver no longer lists it");
}

}  // namespace

v1::Health Judge(const v1::DeviceList& known, std::span<const Evidence> evidence,
                 const v1::HealthRequest& request) {
  v1::Health health;
  std::map<std::string, uint32_t> ready;
  const auto ready_of = [&ready](const std::string& vendor) {
    const auto found = ready.find(vendor);
    return found == ready.end() ? 0 : found->second;
  };
  std::vector<std::string> faults;
  for (const Evidence& vendor : evidence) {
    const size_t faults_before = faults.size();
    for (const v1::Device& device : known.devices()) {
      if (device.vendor() != vendor.vendor) continue;
      const Status status = Examine(device, vendor);
      v1::Health::Device& row = *health.add_devices();
      row.set_id(device.id());
      row.set_state(status.ok() ? "ready" : "failed");
      row.set_reason(status.ok() ? "the driver lists it" : status.message());
      row.set_age_seconds(std::chrono::duration<double>(Clock::now() - vendor.taken).count());
      if (status.ok()) {
        ++ready[vendor.vendor];
      } else {
        faults.push_back(Cat(device.id(), ": ", status.message()));
      }
    }
    if (static_cast<uint32_t>(vendor.findings.found_size()) > ready_of(vendor.vendor)) {
      faults.push_back(Cat(vendor.vendor,
                           ": the driver lists devices that it did not when acceld "
                           "started; restart acceld to serve them"));
    }
    if (faults.size() == faults_before && !vendor.status.ok() && !vendor.absent()) {
      faults.push_back(Cat(vendor.vendor, ": ", vendor.status.message()));
    }
  }

  std::vector<std::string> unmet;
  const bool by_default = request.expect().empty();
  if (by_default && ready.size() == ready.count(std::string(backend::kHost))) {
    unmet.emplace_back("no accelerator is ready (expect host=1 to accept a node without one)");
  }
  for (const v1::HealthRequest::Expectation& expected : request.expect()) {
    if (const uint32_t count = ready_of(expected.vendor()); count < expected.count()) {
      unmet.push_back(Cat(count, " of ", expected.count(), " expected ",
                          Printable(expected.vendor()), " devices are ready"));
    }
  }

  const bool critical = !unmet.empty() || (by_default && !faults.empty());
  health.set_status(critical ? "critical" : faults.empty() ? "ready" : "warning");
  unmet.insert(unmet.end(), faults.begin(), faults.end());
  health.set_reason(unmet.empty() ? "every device is ready" : absl::StrJoin(unmet, "; "));
  return health;
}

}  // namespace acceld::health
