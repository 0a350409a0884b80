// What stands in the backend's place in a build without CUDA.
#include "backends/cuda/backend.h"
#include "backends/cuda/mapping.h"

namespace acceld::backend::cuda {
namespace {

Status LeftOut(const char* program) {
  return Fail(Code::kUnimplemented, "this build of ", program,
              " left CUDA out: " ACCELD_CUDA_LEFT_OUT);
}

}  // namespace

Result<std::unique_ptr<Backend>> Load() { return LeftOut("acceld"); }

Result<std::unique_ptr<DeviceMapping>> Map(std::string_view /*uuid*/, int /*fd*/, uint64_t /*size*/,
                                           bool /*writable*/) {
  return LeftOut("libacceld");
}

Result<std::unique_ptr<NativeDevice>> OpenNative(std::string_view /*uuid*/) {
  return LeftOut("libacceld");
}

Result<std::vector<std::string>> VisibleUuids() { return LeftOut("libacceld"); }

}  // namespace acceld::backend::cuda
