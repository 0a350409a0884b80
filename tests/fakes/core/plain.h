// A driver's plain allocator, such as cudaMalloc, and the handles by which other processes open its
// memory. Their copies and fills fault once the owner has freed it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "tests/fakes/core/address_space.h"

namespace acceld::fake {

// Safe from any thread. Calls throw Breach and OutOfMemory. What a caller cannot know to be wrong
// is no Breach, and gives nothing instead.
class PlainMemory {
 public:
  using Handle = std::array<char, 64>;

  struct Extent {
    uint64_t base;
    uint64_t size;
    int device;
  };

  PlainMemory(Board& board, AddressSpace& space) : board_(board), space_(space) {}

  uint64_t Allocate(int device, uint64_t size);
  void Free(uint64_t base);

  // Of what Allocate or Open gave.
  std::optional<Extent> ExtentOf(uint64_t address);

  // Nothing for memory that Allocate did not give.
  std::optional<Handle> Share(uint64_t base);
  // Nothing unless it is of another process's memory on the device, which has not been freed. The
  // same handle gives the same address, and each Open needs its Close.
  std::optional<uint64_t> Open(int device, const Handle& handle);
  void Close(uint64_t base);

 private:
  struct Block {
    std::shared_ptr<const Vram> vram;
    uint64_t size;
    Handle handle;
    int opens;  // 0 in its owner.
  };

  uint64_t Place(Block block);
  void Remove(uint64_t base);

  Board& board_;
  AddressSpace& space_;
  std::mutex mutex_;
  std::map<uint64_t, Block> blocks_;
};

}  // namespace acceld::fake
