#include "backends/registry.h"

#include "backends/cuda/backend.h"
#include "backends/hip/backend.h"
#include "backends/host/backend.h"
#include "backends/level_zero/backend.h"
#include "backends/vendors.h"

namespace acceld::backend {

Result<std::unique_ptr<Backend>> Load(std::string_view vendor, const Options& options) {
  if (vendor == kHost) return host::Load(options.host_devices, options.host_bytes);
  if (vendor == kCuda) return cuda::Load();
  if (vendor == kHip) return hip::Load();
  if (vendor == kZe) return ze::Load();
  return Fail(Code::kUnimplemented, "this build of acceld has no backend ", Quote(vendor));
}

}  // namespace acceld::backend
