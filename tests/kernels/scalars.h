// What the kernel `echo` takes and writes.
#pragma once

#include <cstdint>

// Longer than one slot of a ring holds.
struct Wide {
  uint64_t words[13];  // NOLINT(*-avoid-c-arrays): device compilers read this too.
};

struct Scalars {
  Wide wide;
  uint64_t u64;
  float f32;
  uint32_t u32;
  uint16_t u16;
  uint8_t u8;
};
