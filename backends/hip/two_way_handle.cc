#include "backends/hip/two_way_handle.h"

#include <sys/mman.h>

#include <cstring>

#include "proto/posix/memory.h"

namespace acceld::backend::hip {
namespace {

// Addresses only, among which one has any given low half.
constexpr uint64_t kAreaBytes = (uint64_t{1} << 32) + sizeof(int);

}  // namespace

Result<TwoWayHandle> TwoWayHandle::Of(int fd) {
  void* area = mmap(nullptr, kAreaBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (area == MAP_FAILED) return posix::ErrnoStatus("cannot reserve addresses for an import");
  TwoWayHandle handle;
  handle.area_.reset(static_cast<std::byte*>(area));
  const auto offset = static_cast<uint32_t>(fd - reinterpret_cast<uintptr_t>(area));
  handle.address_ = handle.area_.get() + offset;
  const uint64_t lead = offset % posix::PageBytes();
  if (mprotect(handle.address_ - lead, lead + sizeof fd, PROT_READ | PROT_WRITE) != 0) {
    return posix::ErrnoStatus("cannot get a page for an import");
  }
  std::memcpy(handle.address_, &fd, sizeof fd);
  return handle;
}

void TwoWayHandle::Unmap::operator()(std::byte* area) const { munmap(area, kAreaBytes); }

}  // namespace acceld::backend::hip
