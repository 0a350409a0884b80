#include "backends/hip/mapping.h"

#include "backends/gpu/mapping.h"
#include "backends/gpu/native.h"
#include "backends/hip/context.h"

namespace acceld::backend::hip {

Result<std::unique_ptr<DeviceMapping>> Map(std::string_view uuid, int fd, uint64_t size,
                                           bool writable) {
  return gpu::Map(TRY(Context::Open(TRY(Runtime::Open()), uuid)), fd, size, writable);
}

Result<std::unique_ptr<NativeDevice>> OpenNative(std::string_view uuid) {
  return gpu::MakeNative(TRY(Context::Open(TRY(Runtime::Open()), uuid)));
}

Result<std::vector<std::string>> VisibleUuids() {
  return UuidsOf(TRY(VisibleGpus(TRY(Runtime::Open()))));
}

}  // namespace acceld::backend::hip
