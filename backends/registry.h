// The vendors that this build knows, by name.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "backends/backend.h"

namespace acceld::backend {

struct Options {
  uint32_t host_devices = 1;
  // The capacity of each host device. 0 shares half of the memory that the daemon may use.
  uint64_t host_bytes = 0;
};

// Opens a vendor's driver, which may block or crash. Fails with kNotFound if the node has no such
// driver or no such device, and with kUnimplemented if the build left the vendor out.
Result<std::unique_ptr<Backend>> Load(std::string_view vendor, const Options& options);

}  // namespace acceld::backend
