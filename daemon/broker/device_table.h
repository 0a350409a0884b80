// The node's devices, and how much of each is taken.
#pragma once

#include <deque>
#include <span>
#include <string_view>

#include "acceld/v1/messages.pb.h"
#include "daemon/broker/tenant.h"
#include "daemon/health/inventory.h"
#include "proto/base/ids.h"

namespace acceld::broker {

class Device {
 public:
  Device(DeviceIndex index, v1::Device description, uint64_t granularity);

  DeviceIndex index() const { return index_; }
  const std::string& id() const { return description_.id(); }
  const std::string& vendor() const { return description_.vendor(); }
  const std::string& uuid() const { return description_.uuid(); }
  bool is_host() const;
  uint64_t buffers() const { return buffers_; }

  bool IsCalled(std::string_view name) const;

  v1::Device Describe() const;
  void AddPeer(const Device& peer, bool allowed) {
    allowed ? description_.add_peers(peer.id()) : description_.add_peers_turned_off(peer.id());
  }

  // Room for one buffer.
  Result<Charge> Reserve(uint64_t size);

 private:
  DeviceIndex index_;
  v1::Device description_;
  uint64_t granularity_;
  uint64_t used_bytes_ = 0;
  uint64_t buffers_ = 0;
};

// Fixed when the daemon starts.
class DeviceTable {
 public:
  DeviceTable(std::span<const health::Evidence> evidence, const Settings& settings);

  // By id or UUID.
  Result<Device*> Find(std::string_view name);

  const std::deque<Device>& all() const { return devices_; }
  v1::DeviceList Describe() const;

 private:
  void AddPeers(Device& device, const v1::Findings::Found& found, const Settings& settings);

  std::deque<Device> devices_;
  std::vector<v1::AbsentVendor> absent_;
};

}  // namespace acceld::broker
