// Devices' names in the client.
#pragma once

#include <acceld/acceld.h>
#include <strings.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "proto/base/result.h"

namespace acceld::client {

// "cuda" for the id "cuda:0".
inline std::string_view VendorOf(std::string_view device) {
  return device.substr(0, device.find(':'));
}

class DeviceList {
 public:
  void Add(const acceld_device_info& device) { devices_.push_back({device.id, device.uuid}); }

  // The id of the device with this id or UUID, which lasts as long as the list. Or null.
  const std::string* Find(const std::string& name) const {
    for (const Entry& device : devices_) {
      if (device.id == name || strcasecmp(device.uuid.c_str(), name.c_str()) == 0)
        return &device.id;
    }
    return nullptr;
  }

  // Of an id that Find returned.
  const std::string& UuidOf(const std::string& id) const {
    return std::find_if(devices_.begin(), devices_.end(),
                        [&](const Entry& device) { return device.id == id; })
        ->uuid;
  }

  Status NotFound(std::string_view name) const {
    std::string ids;
    for (const Entry& device : devices_) ids += Cat(ids.empty() ? "" : ", ", device.id);
    return Fail(Code::kNotFound, "there is no device ", Quote(name), ", only ", ids);
  }

 private:
  struct Entry {
    std::string id, uuid;
  };
  std::vector<Entry> devices_;
};

}  // namespace acceld::client
