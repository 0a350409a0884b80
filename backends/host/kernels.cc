#include "backends/host/kernels.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstring>

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/host/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace acceld::backend::host::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr uint64_t kLine = 64;
constexpr uint64_t kWindow = 16;  // The widest byte shuffle that every instruction set has.
constexpr uint64_t kBounceBytes = 2048;
constexpr uint64_t kManyPages = 32768;
constexpr uint64_t kLongBlock = 512;  // From here on it pays to align a block's stores.

// Elsewhere Highway rewrites the bytes that are masked off, and they may be another writer's.
constexpr bool kHasMaskedStores = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

template <uint64_t kBytes>
HWY_INLINE void Move(uint8_t* dst, const uint8_t* src) {
  if constexpr (kBytes < kWindow) {
    std::memcpy(dst, src, kBytes);
  } else {
    const hn::CappedTag<uint8_t, kBytes> d;
    for (uint64_t at = 0; at < kBytes; at += hn::Lanes(d)) {
      hn::StoreU(hn::LoadU(d, src + at), d, dst + at);
    }
  }
}

// Streaming stores of bytes are not there on every instruction set.
using LineTag = hn::CappedTag<uint32_t, kLine / 4>;

HWY_INLINE void StreamLines(uint8_t* dst, const uint8_t* src, uint64_t size) {
  for (uint64_t at = 0; at < size; at += 4 * hn::Lanes(LineTag())) {
    hn::Stream(hn::LoadU(LineTag(), reinterpret_cast<const uint32_t*>(src + at)), LineTag(),
               reinterpret_cast<uint32_t*>(dst + at));
  }
}

// The processor prefetches each run on its own, so several at once keep more reads in flight.
void StreamLinesInRuns(uint8_t* dst, const uint8_t* src, uint64_t size) {
  constexpr uint64_t kRuns = 4;
  const uint64_t run = size / kRuns / kLine * kLine;
  for (uint64_t at = 0; at < run; at += kLine) {
#pragma GCC unroll 4
    for (uint64_t i = 0; i < kRuns; ++i) StreamLines(dst + i * run + at, src + i * run + at, kLine);
  }
  StreamLines(dst + kRuns * run, src + kRuns * run, size - kRuns * run);
}

// The whole cache lines of a range, as offsets into it.
struct Lines {
  Lines(const uint8_t* start, uint64_t size)
      : begin(std::min(size, -reinterpret_cast<uintptr_t>(start) % kLine)),
        end(size - (size - begin) % kLine) {}

  uint64_t begin;
  uint64_t end;
};

HWY_INLINE void StreamBytes(uint8_t* dst, const uint8_t* src, uint64_t size) {
  const Lines lines(dst, size);
  if (lines.begin > 0) std::memcpy(dst, src, lines.begin);
  if (size < kManyPages) {
    StreamLines(dst + lines.begin, src + lines.begin, lines.end - lines.begin);
  } else {
    StreamLinesInRuns(dst + lines.begin, src + lines.begin, lines.end - lines.begin);
  }
  if (lines.end < size) std::memcpy(dst + lines.end, src + lines.end, size - lines.end);
}

// Not memcpy, whose `rep movsb` runs at a tenth of the speed on some AMD processors when the
// destination lies a few bytes past the source within a page.
void MoveLong(uint8_t* dst, const uint8_t* src, uint64_t size) {
  const Lines lines(dst, size);
  Move<kLine>(dst, src);
#pragma GCC unroll 4
  for (uint64_t at = lines.begin; at < lines.end; at += kLine) Move<kLine>(dst + at, src + at);
  Move<kLine>(dst + size - kLine, src + size - kLine);
}

template <typename Action>
HWY_INLINE void ForEachBlock(uint8_t* dst, const uint8_t* src, Shape shape, const Action& action) {
#pragma GCC unroll 4
  for (uint64_t i = 0; i < shape.count; ++i) {
    action(dst + i * shape.dst_stride, src + i * shape.src_stride);
  }
}

// Blocks of up to twice kBytes, as one move or as two that overlap.
template <uint64_t kBytes>
void MoveBlocks(uint8_t* dst, const uint8_t* src, Shape shape) {
  if constexpr (kBytes > 1) {
    if (shape.block < kBytes) return MoveBlocks<kBytes / 2>(dst, src, shape);
  }
  const uint64_t last = shape.block - kBytes;
  if (last == 0) return ForEachBlock(dst, src, shape, Move<kBytes>);
  ForEachBlock(dst, src, shape, [last](uint8_t* to, const uint8_t* from) HWY_ATTR {
    Move<kBytes>(to, from);
    if constexpr (kBytes == kLine) {
      for (uint64_t at = kLine; at < last; at += kLine) Move<kLine>(to + at, from + at);
    }
    Move<kBytes>(to + last, from + last);
  });
}

using WindowTag = hn::CappedTag<uint8_t, kWindow>;

// Blocks so close together that one byte shuffle moves several.
class Shuffle {
 public:
  explicit Shuffle(const Shape& shape) {
    const uint64_t stride = std::max(shape.dst_stride, shape.src_stride);
    if (shape.count < 2 || stride >= kWindow || shape.block + stride > kWindow) return;
    if (hn::Lanes(WindowTag()) < kWindow) return;
    if (shape.dst_stride != shape.block && !kHasMaskedStores) return;
    blocks_ = (kWindow - shape.block) / stride + 1;
    std::memset(from_, kNoByte, kWindow);
    for (uint64_t i = 0; i < blocks_; ++i) {
      for (uint64_t byte = 0; byte < shape.block; ++byte) {
        from_[i * shape.dst_stride + byte] = i * shape.src_stride + byte;
      }
    }
  }

  // Copies the first blocks, for as long as a whole window lies within both extents, and returns
  // how many. In a packed destination a window's spare bytes land on blocks still to be written.
  uint64_t Copy(uint8_t* dst, const uint8_t* src, Shape shape) const {
    if (blocks_ == 0 || std::min(shape.dst_extent(), shape.src_extent()) < kWindow) return 0;
    Shape windows{0, kWindow, blocks_ * shape.dst_stride, blocks_ * shape.src_stride};
    windows.count =
        std::min({(shape.dst_extent() - kWindow) / windows.dst_stride + 1,
                  (shape.src_extent() - kWindow) / windows.src_stride + 1, shape.count / blocks_});
    const WindowTag d;
    if (shape.dst_stride == shape.block) {
      const auto from = hn::And(hn::LoadU(d, from_), hn::Set(d, kWindow - 1));
      ForEachBlock(dst, src, windows, [&](uint8_t* to, const uint8_t* window) HWY_ATTR {
        hn::StoreU(hn::TableLookupBytes(hn::LoadU(d, window), from), d, to);
      });
    } else if constexpr (kHasMaskedStores) {
      const auto from = hn::LoadU(d, from_);
      const auto wanted = hn::Ne(from, hn::Set(d, kNoByte));
      ForEachBlock(dst, src, windows, [&](uint8_t* to, const uint8_t* window) HWY_ATTR {
        hn::BlendedStore(hn::TableLookupBytes(hn::LoadU(d, window), from), wanted, d, to);
      });
    }
    return windows.count * blocks_;
  }

 private:
  static constexpr uint8_t kNoByte = kWindow;

  uint64_t blocks_ = 0;  // In one window, or 0 if the shape does not lend itself.
  uint8_t from_[kWindow];
};

void CopyCached(uint8_t* dst, const uint8_t* src, Shape shape, const Shuffle& shuffle) {
  if (shape.block >= kLongBlock) {
    return ForEachBlock(dst, src, shape, [&](uint8_t* to, const uint8_t* from) HWY_ATTR {
      MoveLong(to, from, shape.block);
    });
  }
  const uint64_t done = shuffle.Copy(dst, src, shape);
  shape.count -= done;
  MoveBlocks<kLine>(dst + done * shape.dst_stride, src + done * shape.src_stride, shape);
}

// Short blocks are packed in the first-level cache, so that only whole lines go out to memory.
void PackStreaming(uint8_t* dst, const uint8_t* src, const Shape& shape, const Shuffle& shuffle) {
  alignas(kLine) uint8_t bounce[kBounceBytes + kLine];
  const uint64_t batch = kBounceBytes / shape.block;
  uint64_t held = 0;
  for (uint64_t i = 0; i < shape.count; i += batch) {
    const Shape part{std::min(batch, shape.count - i), shape.block, shape.block, shape.src_stride};
    CopyCached(bounce + held, src + i * shape.src_stride, part, shuffle);
    held += part.bytes();
    const uint64_t sent = Lines(dst, held).end;
    StreamBytes(dst, bounce, sent);
    dst += sent;
    held -= sent;
    std::memmove(bounce, bounce + sent, held);
  }
  std::memcpy(dst, bounce, held);
}

void Copy(uint8_t* dst, const uint8_t* src, const Shape& shape, Stores stores) {
  const Shuffle shuffle(shape);
  if (stores == Stores::kCached) return CopyCached(dst, src, shape, shuffle);
  const uint64_t block = shape.block;
  if (block >= kLongBlock) {
    ForEachBlock(dst, src, shape, [block](uint8_t* to, const uint8_t* from) HWY_ATTR {
      StreamBytes(to, from, block);
    });
  } else if ((reinterpret_cast<uintptr_t>(dst) | block | shape.dst_stride) % kLine == 0) {
    ForEachBlock(dst, src, shape, [block](uint8_t* to, const uint8_t* from) HWY_ATTR {
      StreamLines(to, from, block);
    });
  } else if (shape.dst_stride == block) {
    PackStreaming(dst, src, shape, shuffle);
  } else {
    CopyCached(dst, src, shape, shuffle);
  }
  hwy::FlushStream();
}

void FillStreaming(uint8_t* dst, uint64_t size, uint8_t value) {
  const Lines lines(dst, size);
  const auto pattern = hn::Set(LineTag(), value * 0x01010101U);
  std::memset(dst, value, lines.begin);
  for (uint64_t at = lines.begin; at < lines.end; at += 4 * hn::Lanes(LineTag())) {
    hn::Stream(pattern, LineTag(), reinterpret_cast<uint32_t*>(dst + at));
  }
  std::memset(dst + lines.end, value, size - lines.end);
  hwy::FlushStream();
}

}  // namespace acceld::backend::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace acceld::backend::host {

HWY_EXPORT(Copy);
HWY_EXPORT(FillStreaming);

void CopyBlocks(uint8_t* dst, const uint8_t* src, const Shape& shape, Stores stores) {
  HWY_DYNAMIC_DISPATCH(Copy)(dst, src, shape, stores);
}

void FillBytes(uint8_t* dst, uint64_t size, uint8_t value, Stores stores) {
  if (stores == Stores::kStreaming) return HWY_DYNAMIC_DISPATCH(FillStreaming)(dst, size, value);
  std::memset(dst, value, size);
}

}  // namespace acceld::backend::host
#endif
