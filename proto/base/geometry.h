// How a kernel is launched and what it takes, checked by the same rules in the client and the
// worker.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "proto/base/result.h"

namespace acceld {

struct Geometry {
  std::array<uint32_t, 3> grid{1, 1, 1};   // In blocks.
  std::array<uint32_t, 3> block{1, 1, 1};  // In threads.
  uint32_t shared_bytes = 0;

  bool operator==(const Geometry&) const = default;
};

// Refuses an extent of 0. Each device has its own upper limits.
Status CheckGeometry(const Geometry& geometry);

struct Parameter {
  enum class Kind : uint8_t { kUnknown = 0, kPointer = 1, kValue = 2 };

  uint32_t bytes;
  Kind kind = Kind::kUnknown;
};

// Absent where the driver does not tell.
using Signature = std::optional<std::vector<Parameter>>;

Status CheckArgumentCount(const Signature& signature, size_t count);

// These two need CheckArgumentCount. A scalar of zeros may stand for a pointer, as a null one.
Status CheckViewArgument(const Signature& signature, size_t index);
Status CheckScalarArgument(const Signature& signature, size_t index,
                           std::span<const std::byte> value);

}  // namespace acceld
