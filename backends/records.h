// Reading an untrusted module's bytes without going past their end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "proto/base/result.h"
#include "proto/base/shape.h"

namespace acceld::backend {

// The `size` bytes at `offset`. Fails with kInvalidArgument if the image ends sooner.
inline Result<std::span<const std::byte>> PartOf(std::span<const std::byte> image, uint64_t offset,
                                                 uint64_t size) {
  if (RangeFits(offset, size, image.size())) return image.subspan(offset, size);
  return Fail(Code::kInvalidArgument, "the module is truncated: it has ", image.size(),
              " bytes, and refers to ", size, " at offset ", offset);
}

template <typename Record>
Result<Record> RecordAt(std::span<const std::byte> image, uint64_t offset) {
  Record record;
  std::memcpy(&record, TRY(PartOf(image, offset, sizeof record)).data(), sizeof record);
  return record;
}

}  // namespace acceld::backend
