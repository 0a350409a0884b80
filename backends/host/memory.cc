#include "backends/host/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>

#include "backends/host/layout.h"
#include "backends/host/threads.h"
#include "proto/posix/memory.h"

namespace acceld::backend::host {
namespace {

using posix::kHugePageBytes;

constexpr int kMadviseCollapse = 25;  // Linux 6.1; glibc names it from 2.37.

// What one thread commits at a time. Below this, asking how much memory is left is a cost too.
constexpr uint64_t kSliceBytes = 16 * kMiB;

class HostMemory final : public Memory {
 public:
  HostMemory(posix::Mapping mapping, uint64_t size, bool writable)
      : Memory(reinterpret_cast<Address>(mapping.data()), size, writable),
        mapping_(std::move(mapping)) {}

  bool on_host() const override { return true; }

 private:
  posix::Mapping mapping_;
};

// Returns 0 or an errno. A signal undoes the call's work, which is why ranges are kept short.
int Commit(int fd, uint64_t offset, uint64_t size) {
  const int result =
      TEMP_FAILURE_RETRY(fallocate(fd, 0, static_cast<off_t>(offset), static_cast<off_t>(size)));
  return result == 0 ? 0 : errno;
}

// The kernel makes a huge page only where there is a small one already, and copies those that it
// finds. So one in each is the fastest way. Returns whether the whole range is committed.
bool CommitHuge(int fd, std::byte* base, uint64_t offset, uint64_t size) {
  for (uint64_t at = offset; at < offset + size; at += kHugePageBytes) {
    if (Commit(fd, at, 1) != 0) return false;
  }
  return madvise(base + offset, size, kMadviseCollapse) == 0;
}

// Commits the first `size` bytes, a multiple of the huge page, on every useful core.
Status CommitSlices(int fd, uint64_t size) {
  const posix::Mapping mapping = TRY(posix::Mapping::Create(fd, size, true));
  std::atomic<uint64_t> next = 0;
  std::atomic<int> error = 0;
  RunOnThreads(std::min<uint64_t>(UsefulThreads(), size / kSliceBytes), [&] {
    for (uint64_t at = 0; error == 0 && (at = next.fetch_add(kSliceBytes)) < size;) {
      const uint64_t bytes = std::min(kSliceBytes, size - at);
      if (CommitHuge(fd, mapping.data(), at, bytes)) continue;
      if (const int failure = Commit(fd, at, bytes); failure != 0) error = failure;
    }
  });
  return error == 0 ? Status() : posix::ErrnoStatus("cannot commit memory", error);
}

}  // namespace

Result<posix::Fd> AllocateMemory(uint64_t size, const Machine& machine) {
  // The kernel answers a request that it cannot meet by killing some process, not with an error.
  if (size >= kSliceBytes) {
    if (const uint64_t left = machine.MemoryLeft(); size > left) {
      return Fail(Code::kResourceExhausted, "only ", FormatSize(left),
                  " of memory is free in the machine or the daemon's cgroup");
    }
  }
  posix::Fd fd = TRY(posix::CreateSharedMemory("acceld-buffer", FileBytes(size)));
  const uint64_t huge = size - size % kHugePageBytes;
  if (huge > 0) TRY(CommitSlices(fd.get(), huge));
  if (const int error = Commit(fd.get(), huge, FileBytes(size) - huge); error != 0) {
    return posix::ErrnoStatus("cannot commit memory", error);
  }
  return fd;
}

Result<std::unique_ptr<Memory>> ImportMemory(int fd, uint64_t size, bool writable) {
  struct stat file {};
  if (fstat(fd, &file) != 0) return posix::ErrnoStatus("cannot import memory");
  const auto file_bytes = static_cast<uint64_t>(file.st_size);
  if (size > file_bytes) {
    return Fail(Code::kInvalidArgument, "a file of ", file_bytes, " bytes is no buffer of ", size);
  }
  posix::Mapping mapping = TRY(posix::Mapping::Create(fd, FileBytes(size), writable));
  mapping.Populate(0, size);
  return std::make_unique<HostMemory>(std::move(mapping), size, writable);
}

}  // namespace acceld::backend::host
