#include "backends/cuda/mapping.h"

#include "backends/cuda/context.h"
#include "backends/gpu/mapping.h"
#include "backends/gpu/native.h"

namespace acceld::backend::cuda {

Result<std::unique_ptr<DeviceMapping>> Map(std::string_view uuid, int fd, uint64_t size,
                                           bool writable) {
  return gpu::Map(TRY(Context::Retain(TRY(Driver::Open()), uuid)), fd, size, writable);
}

Result<std::unique_ptr<NativeDevice>> OpenNative(std::string_view uuid) {
  return gpu::MakeNative(TRY(Context::Retain(TRY(Driver::Open()), uuid)));
}

Result<std::vector<std::string>> VisibleUuids() {
  return UuidsOf(TRY(VisibleGpus(TRY(Driver::Open()))));
}

}  // namespace acceld::backend::cuda
