// What stands in the backend's place in a build without Level Zero.
#include "backends/level_zero/backend.h"
#include "backends/level_zero/mapping.h"

namespace acceld::backend::ze {

namespace {

Status Absent(const char* from = "libacceld") {
  return Fail(Code::kUnimplemented, "this build of ", from,
              " left Level Zero out: " ACCELD_ZE_LEFT_OUT);
}

}  // namespace

Result<std::unique_ptr<Backend>> Load() { return Absent("acceld"); }

Result<std::unique_ptr<DeviceMapping>> Map(std::string_view, int, uint64_t, void*) {
  return Absent();
}
Result<std::unique_ptr<NativeDevice>> OpenNative(std::string_view, void*) { return Absent(); }
Result<std::vector<std::string>> VisibleUuids() { return Absent(); }

}  // namespace acceld::backend::ze
