// Physical memory of a fake device. An allocation is a memfd, so it crosses processes and lives
// until its last descriptor and mapping have gone. So does a lock on it, whose range encodes the
// device and the size: /proc/locks is the ledger, and it stays right however processes die.
#pragma once

#include <cstdint>
#include <optional>

#include "proto/posix/fd.h"
#include "proto/posix/memory.h"
#include "tests/fakes/core/board.h"

namespace acceld::fake {

inline constexpr uint64_t kGranularity = 2 * kMiB;
// What fresh memory holds: all of its first granule, and the last page of every other.
inline constexpr uint8_t kDirt = 0xd1;

uint64_t UsedBytes(const Board& board, int device);

// Takes `size` bytes of a device for as long as the descriptor lives. Throws OutOfMemory.
posix::Fd Charge(Board& board, int device, uint64_t size);

class Vram {
 public:
  static Vram Allocate(Board& board, int device, uint64_t size);
  // From what Export returned, which it does not take. Another machine's or vendor's is a Breach.
  static Vram Import(const Board& board, int fd);
  static bool IsExported(const Board& board, int fd) { return HeaderOf(board, fd).has_value(); }

  // Not close-on-exec, since no vendor promises that.
  int Export() const;

  int fd() const { return fd_.get(); }
  // In every process: its owner has freed it, though others still have it open.
  std::atomic<bool>& freed() const { return *reinterpret_cast<std::atomic<bool>*>(data() - 1); }

  int device() const { return header_.device; }
  uint64_t size() const { return header_.size; }
  std::byte* data() const { return mapping_.data() + kGranularity; }

 private:
  struct Header {
    uint64_t magic;
    uint64_t size;
    int device;
  };

  static std::optional<Header> HeaderOf(const Board& board, int fd);

  Vram(posix::Fd fd, const Header& header);

  posix::Fd fd_;
  Header header_;
  posix::Mapping mapping_;
};

// memset for a Vram's bytes. Zeros take up none of the machine's real memory.
void FillVram(std::byte* data, uint8_t value, uint64_t size);

}  // namespace acceld::fake
