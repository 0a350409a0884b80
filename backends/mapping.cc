#include "backends/mapping.h"

#include "backends/cuda/mapping.h"
#include "backends/hip/mapping.h"
#include "backends/level_zero/mapping.h"
#include "backends/vendors.h"

namespace acceld::backend {
namespace {

Status NoDriver(std::string_view vendor) {
  return Fail(Code::kInvalidArgument, Quote(vendor), " has no driver: only cuda, hip and ze do");
}

}  // namespace

Result<std::unique_ptr<DeviceMapping>> MapDeviceMemory(std::string_view vendor,
                                                       std::string_view uuid, int fd, uint64_t size,
                                                       bool writable, void* context) {
  if (vendor == kCuda) return cuda::Map(uuid, fd, size, writable);
  if (vendor == kHip) return hip::Map(uuid, fd, size, writable);
  if (vendor == kZe) return ze::Map(uuid, fd, size, context);
  return Fail(Code::kUnimplemented, "this build of libacceld cannot map memory of ", Quote(vendor));
}

Result<std::unique_ptr<NativeDevice>> OpenNative(std::string_view vendor, std::string_view uuid,
                                                 void* context) {
  if (vendor == kCuda) return cuda::OpenNative(uuid);
  if (vendor == kHip) return hip::OpenNative(uuid);
  if (vendor == kZe) return ze::OpenNative(uuid, context);
  return NoDriver(vendor);
}

Result<std::vector<std::string>> VisibleUuids(std::string_view vendor) {
  if (vendor == kCuda) return cuda::VisibleUuids();
  if (vendor == kHip) return hip::VisibleUuids();
  if (vendor == kZe) return ze::VisibleUuids();
  return NoDriver(vendor);
}

}  // namespace acceld::backend
