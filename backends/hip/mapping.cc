#include "backends/hip/mapping.h"

#include "backends/gpu/mapping.h"
#include "backends/hip/context.h"

namespace acceld::backend::hip {

Result<std::unique_ptr<DeviceMapping>> Map(std::string_view uuid, int fd, uint64_t size,
                                           bool writable) {
  return gpu::Map(TRY(Context::Open(TRY(Runtime::Open()), uuid)), fd, size, writable);
}

}  // namespace acceld::backend::hip
