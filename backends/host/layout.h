// What a host buffer's memfd holds, as the worker, the broker and libacceld all see it:
//
//   | the buffer's bytes, up to a whole page | one byte: not 0 once the buffer is read-only |
//
// A seal stops new mappings from writing, but not older ones. The last byte is how the holder of
// an older one learns, without a system call, that somebody else has published the buffer. A
// memfd that a client has registered lacks it, and is never published.
#pragma once

#include <cstdint>

#include "proto/base/sizes.h"
#include "proto/posix/memory.h"

namespace acceld::backend::host {

// Committing or freeing this much takes less time than handing the job to another thread.
inline constexpr uint64_t kQuickBytes = 64 * kKiB;

inline uint64_t FrozenFlagOffset(uint64_t size) { return RoundUp(size, posix::PageBytes()); }
inline uint64_t FileBytes(uint64_t size) { return FrozenFlagOffset(size) + 1; }

}  // namespace acceld::backend::host
