// What the demo's programs agree on. The file travels in frames through a few reused slots. The
// timeline "demo/filled" counts the frames that have been copied in, and "demo/drained" those that
// have been read.
#pragma once

#include <acceld/acceld.hpp>
#include <algorithm>
#include <cstdio>

namespace demo {

inline constexpr uint64_t kFrameBytes = 1 << 20;
inline constexpr uint64_t kSlots = 8;
inline constexpr std::chrono::seconds kMeetWithin{30};

struct Frame {
  uint64_t offset;  // In the file.
  uint64_t slot_offset;
  uint64_t size;
};

inline uint64_t FrameCount(uint64_t file_size) {
  return (file_size + kFrameBytes - 1) / kFrameBytes;
}

inline Frame FrameAt(uint64_t index, uint64_t file_size) {
  const uint64_t offset = index * kFrameBytes;
  return {offset, index % kSlots * kFrameBytes, std::min(kFrameBytes, file_size - offset)};
}

template <typename Body>
int Main(const Body& body) {
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace demo
