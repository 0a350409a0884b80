// Hands out ranges of [0, capacity) in constant time, with its books outside the memory, which may
// be a device's. Free ranges are merged at once and listed by size class: eight for each power
// of 2.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace acceld::client {

class RangeAllocator {
 public:
  // Names one allocation, and no later one. Never 0.
  using Id = uint64_t;

  struct Range {
    uint64_t start;
    uint64_t length;
    uint64_t note;  // The caller's.
  };

  explicit RangeAllocator(uint64_t capacity);

  // `length` is at least 1. Fails only if no free range is that long.
  std::optional<Id> Allocate(uint64_t length, uint64_t note);

  // Null unless `id` is allocated. Valid until the next Allocate.
  const Range* Find(Id id) const {
    const auto index = static_cast<Index>(id);
    if (index >= blocks_.size() || blocks_[index].stamp != id >> 32 || id >> 32 == 0)
      return nullptr;
    return &blocks_[index].range;
  }

  // Needs Find(id).
  void Free(Id id);

  uint64_t free_length() const { return free_length_; }

 private:
  // Block 0 stands for "none", and takes the writes that would otherwise need a branch.
  using Index = uint32_t;

  struct Block {
    Range range{};
    uint32_t stamp = 0;  // 0 unless allocated.
    Index before = 0;    // In memory.
    Index after = 0;
    Index previous = 0;  // In its class's list, or that of unused blocks.
    Index next = 0;
    uint32_t size_class = 0;
  };

  static constexpr uint32_t kClasses = 512;

  Index FindFree(uint64_t length) const;
  Index NewBlock();
  void List(Index index);
  void Unlist(Index index);
  void MergeWithNext(Index index);

  std::vector<Block> blocks_;
  Index unused_ = 0;
  std::array<Index, kClasses> heads_{};
  std::array<uint64_t, kClasses / 64> occupied_{};
  uint32_t last_stamp_ = 0;
  uint64_t free_length_;
};

}  // namespace acceld::client
