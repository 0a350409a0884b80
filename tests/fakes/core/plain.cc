#include "tests/fakes/core/plain.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>

#include "tests/fakes/core/refusal.h"

namespace acceld::fake {
namespace {

// What a handle holds.
struct Whereabouts {
  uint64_t board, pid, fd, inode, size;
  std::array<uint64_t, 3> unused{};
};

uint64_t InodeOf(int fd) {
  struct stat file {};
  return fstat(fd, &file) == 0 ? file.st_ino : 0;
}

}  // namespace

uint64_t PlainMemory::Allocate(int device, uint64_t size) {
  Require(size > 0, "the size is 0");
  auto vram =
      std::make_shared<const Vram>(Vram::Allocate(board_, device, RoundUp(size, kGranularity)));
  const Whereabouts where{board_.id(), static_cast<uint64_t>(getpid()),
                          static_cast<uint64_t>(vram->fd()), InodeOf(vram->fd()), size};
  const std::lock_guard lock(mutex_);
  return Place({std::move(vram), size, std::bit_cast<Handle>(where), 0});
}

void PlainMemory::Free(uint64_t base) {
  const std::lock_guard lock(mutex_);
  const auto found = blocks_.find(base);
  Require(found != blocks_.end() && found->second.opens == 0, "nothing was allocated there");
  found->second.vram->freed() = true;
  Remove(base);
}

std::optional<PlainMemory::Extent> PlainMemory::ExtentOf(uint64_t address) {
  const std::lock_guard lock(mutex_);
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return std::nullopt;
  const auto& [base, block] = *std::prev(after);
  if (address - base >= block.size) return std::nullopt;
  return Extent{base, block.size, block.vram->device()};
}

std::optional<PlainMemory::Handle> PlainMemory::Share(uint64_t base) {
  const std::optional<Extent> extent = ExtentOf(base);
  if (!extent) return std::nullopt;
  Require(extent->base == base, "the address is not the start of its allocation");
  const std::lock_guard lock(mutex_);
  const Block& block = blocks_.at(base);
  return block.opens == 0 ? std::optional(block.handle) : std::nullopt;
}

std::optional<uint64_t> PlainMemory::Open(int device, const Handle& handle) {
  const std::lock_guard lock(mutex_);
  for (auto& [base, block] : blocks_) {
    if (block.handle != handle) continue;
    if (block.opens == 0) return std::nullopt;
    ++block.opens;
    return base;
  }
  const auto where = std::bit_cast<Whereabouts>(handle);
  if (where.board != board_.id()) return std::nullopt;
  const posix::Fd file(
      open(Cat("/proc/", where.pid, "/fd/", where.fd).c_str(), O_RDWR | O_CLOEXEC));
  if (InodeOf(file.get()) != where.inode) return std::nullopt;
  auto vram = std::make_shared<const Vram>(Vram::Import(board_, file.get()));
  if (vram->device() != device) return std::nullopt;
  return Place({std::move(vram), where.size, handle, 1});
}

void PlainMemory::Close(uint64_t base) {
  const std::lock_guard lock(mutex_);
  const auto found = blocks_.find(base);
  Require(found != blocks_.end() && found->second.opens > 0, "nothing was opened there");
  if (--found->second.opens == 0) Remove(base);
}

uint64_t PlainMemory::Place(Block block) {
  const uint64_t extent = block.vram->size();
  const uint64_t base = space_.Reserve(extent);
  space_.Map(base, extent, block.vram);
  space_.SetAccess(base, extent, block.vram->device(), Access::kReadWrite);
  blocks_.emplace(base, std::move(block));
  return base;
}

void PlainMemory::Remove(uint64_t base) {
  const uint64_t extent = blocks_.extract(base).mapped().vram->size();
  space_.Unmap(base, extent);
  space_.Free(base, extent);
}

}  // namespace acceld::fake
