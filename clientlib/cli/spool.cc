#include "clientlib/cli/spool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "clientlib/cli/progress.h"
#include "proto/posix/memory.h"

namespace acceld::cli {
namespace {

constexpr uint64_t kBlockBytes = 32 * kMiB;
constexpr int kPipeBytes = kMiB;

}  // namespace

Result<Spool> Spool::Fill(int fd, uint64_t most_bytes, std::string_view what) {
  fcntl(fd, F_SETPIPE_SZ, kPipeBytes);  // Fewer turns, if it is a pipe.
  Spool spool;
  Progress progress(std::nullopt);
  while (spool.size_ <= most_bytes) {
    const std::span<std::byte> room = spool.Room();
    if (room.empty()) return posix::ErrnoStatus(what, ENOMEM);
    const ssize_t size = TEMP_FAILURE_RETRY(read(fd, room.data(), room.size()));
    if (size < 0) return posix::ErrnoStatus(what);
    if (size == 0) return spool;
    spool.size_ += size;
    progress.Advance(size);
  }
  return Fail(Code::kResourceExhausted, what, ": it is longer than the ", FormatSize(most_bytes),
              " that there is room for");
}

std::span<std::byte> Spool::Room() {
  if (size_ == blocks_.size() * kBlockBytes) {
    void* block = std::aligned_alloc(posix::kHugePageBytes, kBlockBytes);
    if (block == nullptr) return {};
    // Touching small pages for the first time would cost more than the reading.
    madvise(block, kBlockBytes, MADV_HUGEPAGE);
    blocks_.emplace_back(static_cast<std::byte*>(block));
  }
  return std::span(blocks_.back().get(), kBlockBytes).subspan(size_ % kBlockBytes);
}

void Spool::Read(uint64_t offset, std::span<std::byte> data) const {
  while (!data.empty()) {
    const uint64_t within = offset % kBlockBytes;
    const uint64_t size = std::min<uint64_t>(data.size(), kBlockBytes - within);
    std::copy_n(blocks_[offset / kBlockBytes].get() + within, size, data.data());
    data = data.subspan(size);
    offset += size;
  }
}

}  // namespace acceld::cli
