#include "tests/bench/bytes.h"

#include <cstring>

#include "tests/bench/harness.h"

namespace acceld::bench {
namespace {

uint64_t WordAt(uint64_t offset, uint64_t seed) {
  return (offset + 1) * 0x9e3779b97f4a7c15 + seed * 0x0101010101010101;
}

Buffer Allocate(const Client& client, uint64_t size) {
  try {
    return client.allocate(kDevice, size);
  } catch (const Error& error) {
    if (error.code() == ACCELD_RESOURCE_EXHAUSTED) throw Unavailable(error.what());
    throw;
  }
}

}  // namespace

void Stamp(std::span<std::byte> bytes, uint64_t seed) {
  const uint64_t whole = bytes.size() / 8 * 8;
  for (uint64_t at = 0; at < whole; at += 8) {
    const uint64_t word = WordAt(at, seed);
    std::memcpy(&bytes[at], &word, 8);
  }
  const uint64_t last = WordAt(whole, seed);
  std::memcpy(bytes.data() + whole, &last, bytes.size() - whole);
}

void RequireStamp(std::span<const std::byte> bytes, uint64_t seed) {
  const uint64_t whole = bytes.size() / 8 * 8;
  const uint64_t last = WordAt(whole, seed);
  uint64_t difference = std::memcmp(bytes.data() + whole, &last, bytes.size() - whole) != 0;
  for (uint64_t at = 0; at < whole; at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[at], 8);
    difference |= word ^ WordAt(at, seed);
  }
  Require(difference == 0, "the result's bytes are wrong");
}

Mapped::Mapped(const Client& client, uint64_t size)
    : buffer(Allocate(client, size)), mapping(buffer.map()), bytes(mapping.data(), size) {}

}  // namespace acceld::bench
