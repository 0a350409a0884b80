#include "backends/registry.h"

#include "backends/host/backend.h"
#include "backends/vendors.h"

namespace acceld::backend {

Result<std::unique_ptr<Backend>> Load(std::string_view vendor, const Options& options) {
  if (vendor == kHost) return host::Load(options.host_devices, options.host_bytes);
  return Fail(Code::kUnimplemented, "this build of acceld left ", vendor, " out");
}

}  // namespace acceld::backend
