#include "backends/hip/metadata.h"

#include <msgpack.h>

#include <memory>
#include <string_view>

namespace acceld::backend::hip {
namespace {

// These three take a value of another type for an empty one.
std::string_view Text(const msgpack_object& value) {
  if (value.type != MSGPACK_OBJECT_STR) return {};
  return {value.via.str.ptr, value.via.str.size};
}

std::span<const msgpack_object> Items(const msgpack_object& value) {
  if (value.type != MSGPACK_OBJECT_ARRAY) return {};
  return {value.via.array.ptr, value.via.array.size};
}

msgpack_object Field(const msgpack_object& value, std::string_view key) {
  if (value.type != MSGPACK_OBJECT_MAP) return {};
  for (const msgpack_object_kv& field : std::span(value.via.map.ptr, value.via.map.size)) {
    if (Text(field.key) == key) return field.val;
  }
  return {};
}

Status Damaged() { return Fail(Code::kInvalidArgument, "the code object's metadata is damaged"); }

Result<std::vector<Parameter>> ParametersOf(const msgpack_object& kernel) {
  std::vector<Parameter> parameters;
  for (const msgpack_object& argument : Items(Field(kernel, ".args"))) {
    const std::string_view kind = Text(Field(argument, ".value_kind"));
    if (kind.starts_with("hidden_")) continue;
    const msgpack_object size = Field(argument, ".size");
    if (size.type != MSGPACK_OBJECT_POSITIVE_INTEGER || size.via.u64 > UINT32_MAX) return Damaged();
    Parameter& parameter = parameters.emplace_back(Parameter{static_cast<uint32_t>(size.via.u64)});
    if (kind == "global_buffer") parameter.kind = Parameter::Kind::kPointer;
    if (kind == "by_value") parameter.kind = Parameter::Kind::kValue;
  }
  return parameters;
}

}  // namespace

Result<Metadata> ReadMetadata(std::span<const std::byte> message_pack) {
  msgpack_unpacked document{};
  const std::unique_ptr<msgpack_unpacked, void (*)(msgpack_unpacked*)> owner(
      &document, msgpack_unpacked_destroy);
  if (msgpack_unpack_next(&document, reinterpret_cast<const char*>(message_pack.data()),
                          message_pack.size(), nullptr) != MSGPACK_UNPACK_SUCCESS) {
    return Damaged();
  }
  // After a triple with an empty last part, as in "amdgcn-amd-amdhsa--gfx90a".
  const std::string_view target = Text(Field(document.data, "amdhsa.target"));
  const size_t gap = target.find("--");
  Metadata metadata{std::string(gap == std::string_view::npos ? target : target.substr(gap + 2)),
                    {}};
  for (const msgpack_object& kernel : Items(Field(document.data, "amdhsa.kernels"))) {
    const std::string_view name = Text(Field(kernel, ".name"));
    if (name.empty() || !metadata.kernels.emplace(name, TRY(ParametersOf(kernel))).second) {
      return Damaged();
    }
  }
  return metadata;
}

}  // namespace acceld::backend::hip
