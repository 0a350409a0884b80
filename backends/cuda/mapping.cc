#include "backends/cuda/mapping.h"

#include "backends/cuda/context.h"
#include "backends/gpu/mapping.h"

namespace acceld::backend::cuda {

Result<std::unique_ptr<DeviceMapping>> Map(std::string_view uuid, int fd, uint64_t size,
                                           bool writable) {
  return gpu::Map(TRY(Context::Retain(TRY(Driver::Open()), uuid)), fd, size, writable);
}

}  // namespace acceld::backend::cuda
