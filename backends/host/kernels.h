// The loops that move bytes, in the widest vectors that this CPU has. They write nothing but the
// destination's blocks, and read nothing outside the source's extent.
#pragma once

#include <cstdint>

#include "proto/base/shape.h"

namespace acceld::backend::host {

// Streaming stores go round the caches, which spares reading lines only to overwrite them. They are
// fenced before the call returns.
enum class Stores : uint8_t { kCached, kStreaming };

// No byte is both read and written.
void CopyBlocks(uint8_t* dst, const uint8_t* src, const Shape& shape, Stores stores);

void FillBytes(uint8_t* dst, uint64_t size, uint8_t value, Stores stores);

}  // namespace acceld::backend::host
