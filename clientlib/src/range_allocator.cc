#include "clientlib/src/range_allocator.h"

#include <bit>

namespace acceld::client {
namespace {

// Rises with the length. Each length below 16 has a class of its own.
uint32_t ClassOf(uint64_t length) {
  const uint32_t shift = std::bit_width(length | 8) - 4;
  return static_cast<uint32_t>(8 * shift + (length >> shift));
}

}  // namespace

RangeAllocator::RangeAllocator(uint64_t capacity) : blocks_(1), free_length_(capacity) {
  if (capacity == 0) return;
  const Index whole = NewBlock();
  blocks_[whole].range = {0, capacity, 0};
  List(whole);
}

std::optional<RangeAllocator::Id> RangeAllocator::Allocate(uint64_t length, uint64_t note) {
  Index index = FindFree(length);
  if (index == 0) return std::nullopt;
  if (blocks_[index].range.length == length) {
    Unlist(index);
  } else {
    // The front becomes a new block. The rest stays where it is listed unless its class changes.
    const Index rest_index = index;
    index = NewBlock();
    Block& rest = blocks_[rest_index];
    Block& front = blocks_[index];
    front.range = {rest.range.start, length, 0};
    front.before = rest.before;
    front.after = rest_index;
    blocks_[rest.before].after = index;
    rest.before = index;
    rest.range.start += length;
    rest.range.length -= length;
    if (ClassOf(rest.range.length) != rest.size_class) {
      Unlist(rest_index);
      List(rest_index);
    }
  }
  free_length_ -= length;
  last_stamp_ = last_stamp_ % UINT32_MAX + 1;
  blocks_[index].stamp = last_stamp_;
  blocks_[index].range.note = note;
  return uint64_t{last_stamp_} << 32 | index;
}

void RangeAllocator::Free(Id id) {
  auto index = static_cast<Index>(id);
  Block& block = blocks_[index];
  block.stamp = 0;
  free_length_ += block.range.length;
  if (block.after != 0 && blocks_[block.after].stamp == 0) {
    Unlist(block.after);
    MergeWithNext(index);
  }
  if (block.before != 0 && blocks_[block.before].stamp == 0) {
    index = block.before;
    Unlist(index);
    MergeWithNext(index);
  }
  List(index);
}

RangeAllocator::Index RangeAllocator::FindFree(uint64_t length) const {
  // Any block of this class or a later one is long enough.
  const uint32_t enough = ClassOf(length - 1) + 1;
  uint64_t mask = UINT64_MAX << enough % 64;
  for (uint32_t word = enough / 64; word < occupied_.size(); ++word, mask = UINT64_MAX) {
    if (const uint64_t bits = occupied_[word] & mask)
      return heads_[word * 64 + std::countr_zero(bits)];
  }
  // Nearly full: some blocks of the length's own class may do.
  Index index = heads_[ClassOf(length)];
  while (index != 0 && blocks_[index].range.length < length) index = blocks_[index].next;
  return index;
}

RangeAllocator::Index RangeAllocator::NewBlock() {
  if (unused_ == 0) {
    blocks_.emplace_back();
    return static_cast<Index>(blocks_.size() - 1);
  }
  const Index index = unused_;
  unused_ = blocks_[index].next;
  return index;
}

void RangeAllocator::List(Index index) {
  Block& block = blocks_[index];
  block.size_class = ClassOf(block.range.length);
  block.previous = 0;
  block.next = heads_[block.size_class];
  blocks_[block.next].previous = index;
  heads_[block.size_class] = index;
  occupied_[block.size_class / 64] |= uint64_t{1} << block.size_class % 64;
}

void RangeAllocator::Unlist(Index index) {
  const Block& block = blocks_[index];
  blocks_[block.next].previous = block.previous;
  (block.previous == 0 ? heads_[block.size_class] : blocks_[block.previous].next) = block.next;
  const uint64_t emptied = heads_[block.size_class] == 0 ? 1 : 0;
  occupied_[block.size_class / 64] &= ~(emptied << block.size_class % 64);
}

void RangeAllocator::MergeWithNext(Index index) {
  Block& block = blocks_[index];
  const Index merged = block.after;
  block.range.length += blocks_[merged].range.length;
  block.after = blocks_[merged].after;
  blocks_[block.after].before = index;
  blocks_[merged].next = unused_;
  unused_ = merged;
}

}  // namespace acceld::client
