#include "proto/shm/command.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace acceld::shm {
namespace {

struct ScalarPart {
  uint64_t operand;
  Shape shape;
};
using ScalarBytes = std::array<std::byte, kScalarPartBytes>;

uint64_t Pack(const Geometry& geometry, size_t axis) {
  return uint64_t{geometry.grid[axis]} << 32 | geometry.block[axis];
}

}  // namespace

WireCommand KernelHead(Handle module, uint32_t kernel, const Geometry& geometry,
                       uint32_t followers) {
  const Shape extents{Pack(geometry, 0), Pack(geometry, 1), Pack(geometry, 2), 0};
  return {Op::kKernel, {module, Handle{followers}, geometry.shared_bytes, kernel, extents}};
}

Geometry GeometryOf(const WireCommand& kernel) {
  const Shape& shape = kernel.operands.shape;
  const std::array packed = {shape.count, shape.block, shape.dst_stride};
  Geometry geometry{.shared_bytes = static_cast<uint32_t>(kernel.operands.offset)};
  for (size_t axis = 0; axis < packed.size(); ++axis) {
    geometry.grid[axis] = static_cast<uint32_t>(packed[axis] >> 32);
    geometry.block[axis] = static_cast<uint32_t>(packed[axis]);
  }
  return geometry;
}

void AppendScalar(std::span<const std::byte> value, std::vector<WireCommand>& commands) {
  for (size_t done = 0; done < value.size(); done += kScalarPartBytes) {
    ScalarBytes bytes{};
    std::memcpy(bytes.data(), &value[done], std::min(bytes.size(), value.size() - done));
    const auto part = std::bit_cast<ScalarPart>(bytes);
    commands.push_back({Op::kScalar, {{}, {}, value.size(), part.operand, part.shape}});
  }
}

Status TakeScalar(WireSpan& followers, std::vector<std::byte>& value) {
  const uint64_t size = followers.front().operands.offset;
  value.clear();
  do {
    if (followers.empty() || followers.front().op != Op::kScalar) {
      return Fail(Code::kInvalidArgument, "an argument is cut short, or is of no known kind");
    }
    const Operands& part = followers.front().operands;
    const auto bytes = std::bit_cast<ScalarBytes>(ScalarPart{part.operand, part.shape});
    value.insert(value.end(), bytes.begin(),
                 bytes.begin() + std::min<uint64_t>(bytes.size(), size - value.size()));
    followers = followers.subspan(1);
  } while (value.size() < size);
  return {};
}

}  // namespace acceld::shm
