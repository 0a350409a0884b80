// What stands in the backend's place in a build without Level Zero.
#include "backends/level_zero/backend.h"
#include "backends/level_zero/mapping.h"

namespace acceld::backend::ze {

constexpr const char* kLeftOut = " left Level Zero out: " ACCELD_ZE_LEFT_OUT;

Result<std::unique_ptr<Backend>> Load() {
  return Fail(Code::kUnimplemented, "this build of acceld", kLeftOut);
}

Result<std::unique_ptr<DeviceMapping>> Map(std::string_view /*uuid*/, int /*fd*/,
                                           uint64_t /*size*/) {
  return Fail(Code::kUnimplemented, "this build of libacceld", kLeftOut);
}

Result<std::vector<std::string>> VisibleUuids() {
  return Fail(Code::kUnimplemented, "this build of libacceld", kLeftOut);
}

}  // namespace acceld::backend::ze
