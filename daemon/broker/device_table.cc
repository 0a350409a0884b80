#include "daemon/broker/device_table.h"

#include <absl/strings/match.h>

#include "backends/vendors.h"
#include "daemon/common/log.h"

namespace acceld::broker {

Device::Device(DeviceIndex index, v1::Device description, uint64_t granularity)
    : index_(index),
      description_(std::move(description)),
      granularity_(std::max<uint64_t>(granularity, 1)) {}

bool Device::is_host() const { return vendor() == backend::kHost; }

bool Device::IsCalled(std::string_view name) const {
  return id() == name || absl::EqualsIgnoreCase(uuid(), {name.data(), name.size()});
}

v1::Device Device::Describe() const {
  v1::Device device = description_;
  device.set_used_bytes(used_bytes_);
  return device;
}

Result<Charge> Device::Reserve(uint64_t size) {
  const uint64_t total = description_.total_bytes();
  if (size > total) return Fail(Code::kResourceExhausted, "it has only ", FormatSize(total));
  const uint64_t bytes = RoundUp(std::max<uint64_t>(size, 1), granularity_);
  if (bytes > total - used_bytes_) {
    return Fail(
        Code::kResourceExhausted, FormatSize(used_bytes_), " of its ", FormatSize(total),
        " are in use",
        bytes == size ? "" : Cat(", and buffers take multiples of ", FormatSize(granularity_)));
  }
  used_bytes_ += bytes;
  ++buffers_;
  return Charge([this, bytes] {
    used_bytes_ -= bytes;
    --buffers_;
  });
}

DeviceTable::DeviceTable(std::span<const health::Evidence> evidence, const Settings& settings) {
  for (const health::Evidence& vendor : evidence) {
    if (!vendor.status.ok()) {
      v1::AbsentVendor& absent = absent_.emplace_back();
      absent.set_vendor(vendor.vendor);
      absent.set_reason(vendor.status.message());
      continue;
    }
    const size_t first = devices_.size();
    for (const v1::Findings::Found& found : vendor.findings.found()) {
      if (devices_.size() - first == limits::kDevicesPerVendor) break;
      v1::Device device = found.device();
      device.set_id(Cat(vendor.vendor, ':', devices_.size() - first));
      devices_.emplace_back(static_cast<DeviceIndex>(devices_.size()), device, found.granularity());
    }
    for (size_t index = first; index < devices_.size(); ++index) {
      AddPeers(devices_[index], vendor.findings.found(static_cast<int>(index - first)), settings);
    }
  }
  for (const auto& [one, other] : settings.no_peer) {
    for (const std::string& name : {one, other}) {
      const Status known = name == "all" ? Status() : Find(name).status();
      if (!known.ok()) Log(Level::kWarning, "--no-peer: ", known.message());
    }
  }
}

void DeviceTable::AddPeers(Device& device, const v1::Findings::Found& found,
                           const Settings& settings) {
  const auto& uuids = found.peer_uuids();
  for (const Device& peer : devices_) {
    if (peer.vendor() != device.vendor() ||
        std::find(uuids.begin(), uuids.end(), peer.uuid()) == uuids.end())
      continue;
    const auto parts = [&](const std::string& one, const std::string& other) {
      return (one == "all" || device.IsCalled(one)) && (other == "all" || peer.IsCalled(other));
    };
    device.AddPeer(
        peer, std::none_of(settings.no_peer.begin(), settings.no_peer.end(), [&](const auto& pair) {
          return parts(pair.first, pair.second) || parts(pair.second, pair.first);
        }));
  }
}

Result<Device*> DeviceTable::Find(std::string_view name) {
  for (Device& device : devices_) {
    if (device.IsCalled(name)) return &device;
  }
  std::string hint;
  for (const Device& device : devices_) hint += Cat(hint.empty() ? "" : ", ", device.id());
  for (const v1::AbsentVendor& absent : absent_) {
    if (name.starts_with(absent.vendor()))
      hint += Cat("; ", absent.vendor(), ": ", absent.reason());
  }
  return Fail(Code::kNotFound, "there is no device ", Quote(name), ": this node has ", hint);
}

v1::DeviceList DeviceTable::Describe() const {
  v1::DeviceList list;
  for (const Device& device : devices_) *list.add_devices() = device.Describe();
  for (const v1::AbsentVendor& absent : absent_) *list.add_absent_vendors() = absent;
  return list;
}

}  // namespace acceld::broker
