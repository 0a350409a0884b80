// The kernels that tests run. Each backend has a module with the same names and effects, at
// kernels/VENDOR.module beside the test programs. Fake drivers run these functions in their place.
#include <acceld/kernel.h>

#include <atomic>
#include <thread>

#include "tests/kernels/scalars.h"

namespace {

uint64_t Volume(acceld_extent extent) { return uint64_t{extent.x} * extent.y * extent.z; }

uint64_t Number(const acceld_block& block) {
  return (uint64_t{block.index.z} * block.grid.y + block.index.y) * block.grid.x + block.index.x;
}

// NOLINTBEGIN(readability-identifier-naming): the functions' names are the kernels'.

void nothing(const acceld_block& /*block*/) {}

// The result depends on the order of launches, and on none of their geometries.
void mix(const acceld_block& block, uint8_t* dst, const uint8_t* src, uint64_t size,
         uint32_t salt) {
  const uint64_t threads = Volume(block.size);
  for (uint64_t first = Number(block) * threads; first < size;
       first += Volume(block.grid) * threads) {
    for (uint64_t i = first; i < size && i < first + threads; ++i) {
      dst[i] = static_cast<uint8_t>(dst[i] * 31 + src[i] + salt + i);
    }
  }
}

// Each block writes nine words, at its number in x, y, z order: its index, the grid and its size.
void survey(const acceld_block& block, uint32_t* words) {
  uint32_t* own = words + 9 * Number(block);
  for (const acceld_extent extent : {block.index, block.grid, block.size}) {
    *own++ = extent.x;
    *own++ = extent.y;
    *own++ = extent.z;
  }
}

void echo(const acceld_block& /*block*/, Scalars* out, uint8_t u8, uint16_t u16, uint32_t u32,
          uint64_t u64, float f32, Wide wide) {
  *out = {wide, u64, f32, u32, u16, u8};
}

// Each block of a row of them reverses its own words, one a thread, through shared memory.
void reverse(const acceld_block& block, uint32_t* words) {
  uint32_t* own = words + uint64_t{block.index.x} * block.size.x;
  auto* shared = static_cast<uint32_t*>(block.shared);
  for (uint32_t i = 0; i < block.size.x; ++i) shared[i] = own[i];
  for (uint32_t i = 0; i < block.size.x; ++i) own[i] = shared[block.size.x - 1 - i];
}

// Sets one word to 1, and ends once the other is not 0. It may never end.
void meet(const acceld_block& /*block*/, uint32_t* mine, uint32_t* other) {
  std::atomic_ref(*mine).store(1);
  while (std::atomic_ref(*other).load() == 0) std::this_thread::yield();
}

// Writes to an address at which there is no memory.
void fault(const acceld_block& /*block*/) {
  volatile uintptr_t nowhere = 4096;
  *reinterpret_cast<volatile uint32_t*>(nowhere) = 1;
}

// NOLINTEND(readability-identifier-naming)

}  // namespace

ACCELD_KERNEL(nothing);
ACCELD_KERNEL(mix);
ACCELD_KERNEL(survey);
ACCELD_KERNEL(echo);
ACCELD_KERNEL(reverse);
ACCELD_KERNEL(meet);
ACCELD_KERNEL(fault);
