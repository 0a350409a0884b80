#include "proto/posix/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace acceld::posix {

uint64_t PageBytes() { return getpagesize(); }

Result<Fd> CreateSharedMemory(const char* label, uint64_t size) {
  constexpr std::string_view kWhat = "cannot create shared memory";
  Fd fd = TRY(Fd::From(memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING), kWhat));
  if (ftruncate(fd.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    return ErrnoStatus(kWhat);
  }
  return fd;
}

Result<Fd> CreateProtocolMemory(const char* label, uint64_t size) {
  Fd fd = TRY(CreateSharedMemory(label, size));
  if (fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SEAL) != 0) return ErrnoStatus("cannot seal memory");
  return fd;
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

Result<Mapping> Mapping::Create(int fd, uint64_t size, bool writable) {
  constexpr std::string_view kWhat = "cannot map shared memory";
  Mapping mapping;
  if (size >= kHugePageBytes) {
    // The kernel aligns shared memory only where it hands out huge pages itself.
    const uint64_t kept = RoundUp(size, PageBytes());
    void* area =
        mmap(nullptr, kept + kHugePageBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED) return ErrnoStatus(kWhat);
    const uint64_t lead = -reinterpret_cast<uintptr_t>(area) % kHugePageBytes;
    mapping.data_ = static_cast<std::byte*>(area) + lead;
    mapping.size_ = size;
    if (lead > 0) munmap(area, lead);
    munmap(mapping.data_ + kept, kHugePageBytes - lead);
  }
  void* data = mmap(mapping.data_, size, PROT_READ | (writable ? PROT_WRITE : 0),
                    MAP_SHARED | (mapping.data_ != nullptr ? MAP_FIXED : 0), fd, 0);
  if (data == MAP_FAILED) return ErrnoStatus(kWhat);
  mapping.data_ = static_cast<std::byte*>(data);
  mapping.size_ = size;
  return mapping;
}

Result<Mapping> Mapping::OfSealed(int fd, uint64_t size) {
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (data == MAP_FAILED) return ErrnoStatus("cannot map shared memory");
  Mapping mapping;
  mapping.data_ = static_cast<std::byte*>(data);
  mapping.size_ = size;
  return mapping;
}

void Mapping::Populate(uint64_t offset, uint64_t size) const {
  // Shared memory tracks no dirty pages, so the entries that a read makes are writable too, and a
  // read makes many at a time.
  const uint64_t lead = offset % PageBytes();
  madvise(data_ + offset - lead, size + lead, MADV_POPULATE_READ);
}

}  // namespace acceld::posix
