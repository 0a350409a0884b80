// Commands as they travel, unchecked: in a queue's ring, and in the description of a graph.
//
// A command is a head and its followers, each a WireCommand. Only kernel, update and launch have
// followers, and they give the number in `source`.
//
//            target      source  offset         operand         shape
//   copy     buffer      buffer  yes            source offset   yes
//   fill     buffer              yes            the byte        block: the size
//   wait     timeline                           the value
//   signal   timeline                           the value
//   empty
//   kernel   module      number  shared bytes   kernel's index  grid and block
//     view   buffer              yes            1 if written    block: the size
//     scalar                     its full size  its next 40 bytes, here and in the shape
//   update   executable  number  the node       the ticket
//     the node's new copy, fill or kernel, which takes as many WireCommands as the old
//   launch   executable  number                 the ticket
//     view   one for each slot, in order
//     shift  timeline                           what is added to its nodes' values
//
// An executable's launches are numbered from 0 by their tickets, and run in that order whichever
// queues they are in. An update stands before the launch with its ticket, in the same queue.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "proto/base/geometry.h"
#include "proto/base/ids.h"
#include "proto/base/limits.h"
#include "proto/base/shape.h"

namespace acceld::shm {

enum class Op : uint8_t {
  kCopy = 1,
  kFill = 2,
  kWait = 3,
  kSignal = 4,
  kEmpty = 5,  // Only in a graph.
  kKernel = 6,
  kUpdate = 7,
  kLaunch = 8,
  kView = 9,
  kScalar = 10,
  kShift = 11,
};

struct Operands {
  Handle target{};
  Handle source{};
  uint64_t offset = 0;
  uint64_t operand = 0;
  Shape shape{};
};

struct WireCommand {
  Op op;
  Operands operands;

  uint32_t followers() const {
    return op >= Op::kKernel && op <= Op::kLaunch ? Raw(operands.source) : 0;
  }
  bool Names(Handle handle) const {
    return operands.target == handle || (op == Op::kCopy && operands.source == handle);
  }
};

// A head and its followers.
using WireSpan = std::span<const WireCommand>;

inline constexpr size_t kScalarPartBytes = 40;
// Of any command that keeps to the limits.
inline constexpr uint32_t kMostFollowers = limits::kGraphSlots + limits::kShiftsPerLaunch;
static_assert(kMostFollowers < limits::kCommandsPerQueue &&
              kMostFollowers >
                  limits::kKernelArguments + limits::kArgumentBytes / kScalarPartBytes);

// In a graph's nodes, these handles stand for the views that a launch binds.
constexpr Handle SlotHandle(uint32_t slot) { return Handle{kLastHandle + 1 + slot}; }
constexpr std::optional<uint32_t> SlotOf(Handle handle) {
  return Raw(handle) > kLastHandle ? std::optional(Raw(handle) - kLastHandle - 1) : std::nullopt;
}
static_assert(limits::kGraphSlots <= UINT32_MAX - kLastHandle);

// Calls `visit(handle, written)` for each buffer, timeline or module that a graph's node names.
template <typename Visit>
void ForEachHandle(WireSpan command, const Visit& visit) {
  for (const auto& [op, operands] : command) {
    if (op == Op::kEmpty || op == Op::kScalar) continue;
    visit(operands.target,
          op == Op::kCopy || op == Op::kFill || (op == Op::kView && operands.operand != 0));
    if (op == Op::kCopy) visit(operands.source, false);
  }
}

WireCommand KernelHead(Handle module, uint32_t kernel, const Geometry& geometry,
                       uint32_t followers);
Geometry GeometryOf(const WireCommand& kernel);

constexpr WireCommand ViewFollower(Handle buffer, uint64_t offset, uint64_t size, bool written) {
  return {Op::kView, {buffer, {}, offset, written ? 1U : 0U, Shape::Contiguous(size)}};
}

void AppendScalar(std::span<const std::byte> value, std::vector<WireCommand>& commands);

// Moves the scalar at the front of `followers` into `value`.
Status TakeScalar(WireSpan& followers, std::vector<std::byte>& value);

}  // namespace acceld::shm
