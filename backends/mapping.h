// An accelerator's buffer mapped into a client's own process. Part of libacceld.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "proto/base/result.h"

namespace acceld::backend {

// When destroyed, waits for this process's work on the device, and unmaps.
class DeviceMapping {
 public:
  virtual ~DeviceMapping() = default;

  // A device pointer.
  virtual void* data() const = 0;
  // The vendor's number for the device in this process.
  virtual int ordinal() const = 0;
};

// Maps what Device::Allocate(size) returned. Loads the vendor's driver on first use, and leaves the
// calling thread's current context as it was. Does not take the descriptor. `context` is the
// client's ze_context_handle_t, if it is to be mapped in one.
Result<std::unique_ptr<DeviceMapping>> MapDeviceMemory(std::string_view vendor,
                                                       std::string_view uuid, int fd, uint64_t size,
                                                       bool writable, void* context = nullptr);

}  // namespace acceld::backend
