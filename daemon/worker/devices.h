// The node's devices in a worker, each opened when first needed.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "backends/registry.h"
#include "proto/base/ids.h"

namespace acceld::v1 {
class ToWorker_Configure;
}

namespace acceld::worker {

class Devices {
 public:
  explicit Devices(const v1::ToWorker_Configure& configuration);

  // An accelerator may take seconds, so it is opened off the ring thread. A failure is not kept.
  Result<backend::Device*> Open(DeviceIndex index);

  bool is_host(DeviceIndex index) const { return entries_[Raw(index)].is_host; }
  const std::string& id(DeviceIndex index) const { return entries_[Raw(index)].id; }
  const std::string& vendor(DeviceIndex index) const { return entries_[Raw(index)].vendor; }
  // Whether an accelerator may address another's memory.
  bool is_peer(DeviceIndex of, DeviceIndex other) const {
    const std::vector<std::string>& peers = entries_[Raw(of)].peers;
    return std::find(peers.begin(), peers.end(), id(other)) != peers.end();
  }
  DeviceIndex first_host() const { return first_host_; }

 private:
  struct Vendor {
    std::mutex mutex;  // One for each, so that a driver that hangs holds up no other.
    std::unique_ptr<backend::Backend> backend;
  };
  struct Entry {
    std::string id;
    std::string vendor;
    std::string uuid;
    bool is_host;
    std::vector<std::string> peers;
    std::unique_ptr<backend::Device> device;
  };

  Result<backend::Device*> OpenEntry(Entry& entry);

  backend::Options options_;
  std::map<std::string, Vendor> vendors_;
  std::vector<Entry> entries_;
  DeviceIndex first_host_{};
};

}  // namespace acceld::worker
