#include "backends/mapping.h"

#include "backends/cuda/mapping.h"
#include "backends/hip/mapping.h"
#include "backends/level_zero/mapping.h"
#include "backends/vendors.h"

namespace acceld::backend {

Result<std::unique_ptr<DeviceMapping>> MapDeviceMemory(std::string_view vendor,
                                                       std::string_view uuid, int fd, uint64_t size,
                                                       bool writable) {
  if (vendor == kCuda) return cuda::Map(uuid, fd, size, writable);
  if (vendor == kHip) return hip::Map(uuid, fd, size, writable);
  if (vendor == kZe) return ze::Map(uuid, fd, size);
  return Fail(Code::kUnimplemented, "this build of libacceld cannot map memory of ", Quote(vendor));
}

}  // namespace acceld::backend
