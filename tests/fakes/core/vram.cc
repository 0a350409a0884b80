#include "tests/fakes/core/vram.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <map>
#include <string>

#include "tests/fakes/core/refusal.h"

namespace acceld::fake {
namespace {

uint64_t Magic(const Board& board) { return 0x6d6172762d656b66 ^ board.id(); }

uint64_t LockStart(const Board& board, int device) {
  return (uint64_t{board.id()} * kMaxDevices + device + 1) << 24;
}

}  // namespace

uint64_t UsedBytes(const Board& board, int device) {
  // By inode, because a list that changes while it is read may repeat a line.
  std::map<uint64_t, uint64_t> sizes;
  std::ifstream locks("/proc/locks");
  for (std::string line; std::getline(locks, line);) {
    uint64_t inode = 0;
    uint64_t first = 0;
    uint64_t last = 0;
    if (std::sscanf(line.c_str(), "%*s OFDLCK %*s %*s %*s %*x:%*x:%" SCNu64 " %" SCNu64 " %" SCNu64,
                    &inode, &first, &last) == 3 &&
        first == LockStart(board, device)) {
      sizes[inode] = last - first + 1;
    }
  }
  uint64_t used = 0;
  for (const auto& [inode, size] : sizes) used += size;
  return used;
}

posix::Fd Charge(Board& board, int device, uint64_t size) {
  const uint64_t capacity = board.machine().device_bytes;
  if (size > capacity) throw OutOfMemory();
  // Reading the ledger takes milliseconds, so it waits until the device may be full.
  std::atomic<uint64_t>& bound = board.usage_bound(device);
  if ((bound += size) > capacity) {
    const uint64_t used = UsedBytes(board, device);
    bound = used;
    if (used + size > capacity) throw OutOfMemory();
    bound += size;
  }
  posix::Fd fd = OrOutOfMemory(posix::Fd::From(memfd_create("fake-vram", MFD_CLOEXEC), "memfd"));
  const struct flock lock = {.l_type = F_RDLCK,
                             .l_whence = SEEK_SET,
                             .l_start = static_cast<off_t>(LockStart(board, device)),
                             .l_len = static_cast<off_t>(size)};
  if (fcntl(fd.get(), F_OFD_SETLK, &lock) != 0) throw OutOfMemory();
  return fd;
}

// The bytes start a granule in, where somebody who maps the descriptor as host memory misses them.
Vram::Vram(posix::Fd fd, const Header& header)
    : fd_(std::move(fd)),
      header_(header),
      mapping_(OrOutOfMemory(posix::Mapping::Create(fd_.get(), kGranularity + header.size, true))) {
}

Vram Vram::Allocate(Board& board, int device, uint64_t size) {
  posix::Fd fd = Charge(board, device, size);
  const Header header{Magic(board), size, device};
  if (ftruncate(fd.get(), static_cast<off_t>(kGranularity + size)) != 0 ||
      pwrite(fd.get(), &header, sizeof header, 0) != sizeof header) {
    throw OutOfMemory();
  }
  Vram vram(std::move(fd), header);
  for (uint64_t end = kGranularity; end <= size; end += kGranularity) {
    const uint64_t dirty = end == kGranularity ? kGranularity : posix::PageBytes();
    std::memset(vram.data() + end - dirty, kDirt, dirty);
  }
  return vram;
}

std::optional<Vram::Header> Vram::HeaderOf(const Board& board, int fd) {
  Header header{};
  if (pread(fd, &header, sizeof header, 0) != sizeof header || header.magic != Magic(board)) {
    return std::nullopt;
  }
  return header;
}

Vram Vram::Import(const Board& board, int fd) {
  const std::optional<Header> header = HeaderOf(board, fd);
  Require(header.has_value(), "the descriptor is not of exported device memory");
  return {OrOutOfMemory(posix::Fd::Duplicate(fd)), *header};
}

int Vram::Export() const { return OrOutOfMemory(posix::Fd::From(dup(fd_.get()), "dup")).release(); }

void FillVram(std::byte* data, uint8_t value, uint64_t size) {
  const bool whole_pages = (reinterpret_cast<uintptr_t>(data) | size) % posix::PageBytes() == 0;
  if (value != 0 || !whole_pages || madvise(data, size, MADV_REMOVE) != 0) {
    std::memset(data, value, size);
  }
}

}  // namespace acceld::fake
