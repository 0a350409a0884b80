// One copy or fill, cut into chunks that any threads may run in any order.
#pragma once

#include <cstdint>

#include "backends/backend.h"
#include "backends/host/kernels.h"
#include "proto/base/sizes.h"

namespace acceld::backend::host {

// The memory traffic of one chunk: some tens of microseconds.
inline constexpr uint64_t kChunkBytes = 256 * kKiB;

// A job this large would push its own first bytes out of the caches, so it goes round them.
inline constexpr uint64_t kStreamingBytes = 16 * kMiB;

inline uint64_t DivideUp(uint64_t size, uint64_t part) { return (size + part - 1) / part; }

class Job {
 public:
  // No work, and no chunks.
  Job() = default;

  static Job Copy(const Transfer& transfer);
  static Job Fill(Address dst, uint64_t size, uint8_t value);

  uint64_t chunks() const { return chunks_; }
  uint64_t traffic() const;

  // Returns the chunk's memory traffic, which is more than 0.
  uint64_t Run(uint64_t chunk) const;

 private:
  Job(Address dst, Address src, const Shape& shape);

  uint8_t* dst_ = nullptr;
  const uint8_t* src_ = nullptr;  // Null for a fill.
  Shape shape_;
  uint8_t value_ = 0;
  Stores stores_ = Stores::kCached;
  // A chunk is several whole blocks or a part of one, so at least one of these two is 1.
  uint64_t blocks_per_chunk_ = 1;
  uint64_t chunks_per_block_ = 1;
  uint64_t chunks_ = 0;
};

}  // namespace acceld::backend::host
