#include "daemon/gateway/operands.h"

#include <algorithm>
#include <utility>

#include "daemon/gateway/operations.h"

namespace acceld::gateway {
namespace {

template <typename Narrow, typename Wide>
Result<Argument> Narrowed(Wide value, const char* type) {
  if (std::in_range<Narrow>(value)) return static_cast<Narrow>(value);
  return Fail(Code::kInvalidArgument, value, " is out of range for ", type);
}

Result<Argument> ScalarOf(const v1::Argument& argument) {
  switch (argument.argument_case()) {
    case v1::Argument::kU8:
      return Narrowed<uint8_t>(argument.u8(), "u8");
    case v1::Argument::kU16:
      return Narrowed<uint16_t>(argument.u16(), "u16");
    case v1::Argument::kU32:
      return argument.u32();
    case v1::Argument::kU64:
      return argument.u64();
    case v1::Argument::kI8:
      return Narrowed<int8_t>(argument.i8(), "i8");
    case v1::Argument::kI16:
      return Narrowed<int16_t>(argument.i16(), "i16");
    case v1::Argument::kI32:
      return argument.i32();
    case v1::Argument::kI64:
      return argument.i64();
    case v1::Argument::kF32:
      return argument.f32();
    case v1::Argument::kF64:
      return argument.f64();
    case v1::Argument::kRaw:
      return Argument::from_bytes(std::as_bytes(std::span(argument.raw())));
    default:
      return UnknownKind();
  }
}

Result<Extent> ExtentOf(const google::protobuf::RepeatedField<uint32_t>& sizes, const char* what) {
  if (sizes.size() > 3) {
    return Fail(Code::kInvalidArgument, "a ", what, " has at most 3 extents, not ", sizes.size());
  }
  const auto along = [&sizes](int axis) { return axis < sizes.size() ? sizes[axis] : 1; };
  return Extent(along(0), along(1), along(2));
}

}  // namespace

Status UnknownKind() {
  return Fail(Code::kInvalidArgument, "it is empty, or of a kind that this daemon does not know");
}

Result<View> PartOf(const Object& whole, const v1::View& view) {
  const View* all = std::get_if<Buffer>(&whole);
  if (all == nullptr) all = std::get_if<Scratch>(&whole);
  if (all == nullptr) {
    return Fail(Code::kInvalidArgument, "handle ", view.handle(), " is not a buffer");
  }
  const uint64_t rest = all->size() - std::min(view.offset(), all->size());
  return all->view(view.offset(), view.has_size() ? view.size() : rest);
}

Result<uint8_t> ByteOf(const v1::Command::Fill& fill) {
  if (fill.value() <= UINT8_MAX) return static_cast<uint8_t>(fill.value());
  return Fail(Code::kInvalidArgument, fill.value(), " is not a byte's value");
}

Strides StridesOf(const v1::Command::CopyStrided& copy) {
  return {copy.count(), copy.block(), copy.dst_stride(), copy.src_stride()};
}

Result<LaunchGeometry> GeometryOf(const v1::Geometry& geometry) {
  return LaunchGeometry{TRY(ExtentOf(geometry.grid(), "grid")),
                        TRY(ExtentOf(geometry.block(), "block")), geometry.shared_bytes()};
}

Result<const Entry*> Operands::Lookup(uint32_t handle) {
  return entries_.emplace_back(TRY(session_.Lookup(handle))).get();
}

Result<View> Operands::FindView(const v1::View& view) {
  if (!view.has_slot()) return PartOf(TRY(Lookup(view.handle()))->object, view);
  if (view.handle() != 0 || !view.has_size()) {
    return Fail(Code::kInvalidArgument, "a view of a slot has a size, and no handle");
  }
  entries_.emplace_back();
  return slot(view.slot(), UINT64_MAX).view(view.offset(), view.size());
}

Result<Argument> Operands::FindArgument(const v1::Argument& argument) {
  if (argument.has_view()) return Argument(TRY(FindView(argument.view())));
  if (argument.has_read_only()) return in(TRY(FindView(argument.read_only())));
  entries_.emplace_back();
  return ScalarOf(argument);
}

Result<Arguments> Operands::FindArguments(
    const google::protobuf::RepeatedPtrField<v1::Argument>& given) {
  Arguments arguments;
  arguments.reserve(given.size());
  TRY(ForEach("arguments", given, [&](const v1::Argument& argument) -> Status {
    arguments.push_back(TRY(FindArgument(argument)));
    return {};
  }));
  return arguments;
}

}  // namespace acceld::gateway
