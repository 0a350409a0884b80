// Sizes and durations as people type and read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "proto/base/clock.h"
#include "proto/base/result.h"

namespace acceld {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;

// The caller makes sure that the result fits.
constexpr uint64_t RoundUp(uint64_t size, uint64_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

// "4096", "8G", "8 GiB", "1.5gb". Every unit is a power of 1024, as memory is sold.
Result<uint64_t> ParseSize(std::string_view text);

// "250ms", "90s", "1.5 min", "2h". A bare number is seconds.
Result<Duration> ParseDuration(std::string_view text);

// "512 B", "6.0 GiB".
std::string FormatSize(uint64_t bytes);

// "250 ms", "1.5 s".
std::string FormatDuration(Duration duration);

}  // namespace acceld
