#include "daemon/broker/device_table.h"

#include <absl/strings/match.h>

#include "backends/vendors.h"

namespace acceld::broker {

Device::Device(DeviceIndex index, v1::Device description, uint64_t granularity)
    : index_(index),
      description_(std::move(description)),
      granularity_(std::max<uint64_t>(granularity, 1)) {}

bool Device::is_host() const { return vendor() == backend::kHost; }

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

DeviceTable::DeviceTable(std::span<const health::Evidence> evidence) {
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
  }
}

Result<Device*> DeviceTable::Find(std::string_view name) {
  for (Device& device : devices_) {
    if (device.id() == name || absl::EqualsIgnoreCase(device.uuid(), std::string(name))) {
      return &device;
    }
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
