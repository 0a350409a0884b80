#include "backends/batch.h"

#include <algorithm>

namespace acceld::backend {

bool CopyBatch::Add(Address dst, Address src, uint64_t size) {
  if (sizes_.size() == kMaxCopies || used_slots_.size() >= kSlots / 2) return false;
  if (!sizes_.empty()) {
    // A lone copy, whose latency somebody is waiting out, never pays for the table.
    if (used_slots_.empty()) {
      pages_.resize(kSlots);
      Note(srcs_[0], sizes_[0], /*write=*/false);
      Note(dsts_[0], sizes_[0], /*write=*/true);
    }
    if (!Note(src, size, /*write=*/false) || !Note(dst, size, /*write=*/true)) return false;
  }
  dsts_.push_back(dst);
  srcs_.push_back(src);
  sizes_.push_back(size);
  return true;
}

void CopyBatch::Clear() {
  for (const uint16_t slot : used_slots_) pages_[slot] = {};
  used_slots_.clear();
  dsts_.clear();
  srcs_.clear();
  sizes_.clear();
}

void CopyBatch::Hull::Cover(Hull other) {
  begin = std::min(begin, other.begin);
  end = std::max(end, other.end);
}

bool CopyBatch::Note(Address address, uint64_t size, bool write) {
  bool independent = true;
  while (size > 0) {
    const uint64_t begin = address % kPageBytes;
    const uint64_t part = std::min(size, kPageBytes - begin);
    const Hull range{static_cast<uint16_t>(begin), static_cast<uint16_t>(begin + part)};
    Page& page = PageNumbered(address / kPageBytes);
    if (page.written.Meets(range) || (write && page.read.Meets(range))) independent = false;
    (write ? page.written : page.read).Cover(range);
    address += part;
    size -= part;
  }
  return independent;
}

CopyBatch::Page& CopyBatch::PageNumbered(uint64_t number) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  size_t slot = number * kGoldenRatio >> (64 - kSlotBits);
  for (; pages_[slot].number != Page::kFree; slot = (slot + 1) % kSlots) {
    if (pages_[slot].number == number) return pages_[slot];
  }
  used_slots_.push_back(slot);
  pages_[slot].number = number;
  return pages_[slot];
}

}  // namespace acceld::backend
