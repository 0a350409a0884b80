#include "proto/base/geometry.h"

#include <algorithm>

#include "proto/base/limits.h"

namespace acceld {

Status CheckGeometry(const Geometry& geometry) {
  const auto has_zero = [](const std::array<uint32_t, 3>& extents) {
    return std::find(extents.begin(), extents.end(), 0) != extents.end();
  };
  if (!has_zero(geometry.grid) && !has_zero(geometry.block)) return {};
  return Fail(Code::kInvalidArgument, "the ", has_zero(geometry.grid) ? "grid" : "block",
              " has an extent of 0: give 1 for a dimension that is not used");
}

Status CheckArgumentCount(const Signature& signature, size_t count) {
  if (count > limits::kKernelArguments) {
    return Fail(Code::kInvalidArgument, "a kernel takes at most ", limits::kKernelArguments,
                " arguments, not ", count);
  }
  if (!signature || signature->size() == count) return {};
  return Fail(Code::kInvalidArgument, "it takes ", signature->size(),
              signature->size() == 1 ? " argument" : " arguments", ", not ", count);
}

Status CheckViewArgument(const Signature& signature, size_t index) {
  if (!signature) return {};
  const auto [bytes, kind] = (*signature)[index];
  if (bytes == sizeof(uint64_t) && kind != Parameter::Kind::kValue) return {};
  return Fail(Code::kInvalidArgument, "argument ", index, " is a view, but it takes a scalar of ",
              bytes, " bytes there");
}

Status CheckScalarArgument(const Signature& signature, size_t index,
                           std::span<const std::byte> value) {
  if (value.empty()) return Fail(Code::kInvalidArgument, "argument ", index, " has no bytes");
  if (!signature) return {};
  const auto [bytes, kind] = (*signature)[index];
  const auto is_zero = [](std::byte byte) { return byte == std::byte{0}; };
  if (kind == Parameter::Kind::kPointer && !std::all_of(value.begin(), value.end(), is_zero)) {
    return Fail(Code::kInvalidArgument, "argument ", index,
                " is a scalar, but it takes a view there");
  }
  if (bytes == value.size()) return {};
  return Fail(Code::kInvalidArgument, "argument ", index, " has ", value.size(),
              " bytes, but it takes ", bytes, " there");
}

}  // namespace acceld
