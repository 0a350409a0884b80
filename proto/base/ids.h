// Identifiers that cross process boundaries, each a type of its own.
#pragma once

#include <cstdint>
#include <type_traits>

namespace acceld {

// Raised when the socket protocol or a shared-memory layout changes so that an older peer would
// misread it. New requests, fields and opcodes do not.
inline constexpr uint32_t kProtocolVersion = 1;

// One client's name for a buffer, timeline, queue, module or executable: from 1 to kLastHandle.
enum class Handle : uint32_t {};
inline constexpr uint32_t kLastHandle = 0xfffeffff;
enum class ClientId : uint64_t {};
enum class BufferId : uint64_t {};
// A device's position in the node's table.
enum class DeviceIndex : uint32_t {};

template <typename Id>
constexpr std::underlying_type_t<Id> Raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

}  // namespace acceld
