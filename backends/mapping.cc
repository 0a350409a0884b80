#include "backends/mapping.h"

namespace acceld::backend {

Result<std::unique_ptr<DeviceMapping>> MapDeviceMemory(std::string_view vendor,
                                                       std::string_view /*uuid*/, int /*fd*/,
                                                       uint64_t /*size*/, bool /*writable*/) {
  return Fail(Code::kUnimplemented, "this build of libacceld left ", vendor, " out");
}

}  // namespace acceld::backend
