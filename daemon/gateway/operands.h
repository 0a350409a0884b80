// From the operands in service.proto to libacceld's. This refuses only what libacceld's types
// cannot express, and leaves every other check to libacceld.
#pragma once

#include <absl/container/inlined_vector.h>

#include "acceld/v1/service.pb.h"
#include "daemon/gateway/session.h"

namespace acceld::gateway {

// The range of a buffer, or of a pool's view, that `view` asks for.
Result<View> PartOf(const Object& whole, const v1::View& view);

Result<uint8_t> ByteOf(const v1::Command::Fill& fill);
Strides StridesOf(const v1::Command::CopyStrided& copy);
Result<LaunchGeometry> GeometryOf(const v1::Geometry& geometry);

// Finds one command's operands, and keeps them open meanwhile.
class Operands {
 public:
  using Entries = absl::InlinedVector<std::shared_ptr<const Entry>, 8>;

  explicit Operands(const Session& session) : session_(session) {}

  template <typename T>
  Result<const T*> Find(uint32_t handle) {
    return As<T>(TRY(Lookup(handle))->object, handle);
  }
  Result<View> FindView(const v1::View& view);
  Result<Arguments> FindArguments(const google::protobuf::RepeatedPtrField<v1::Argument>& given);

  // One for each operand so far, in order. It is null for a slot or a scalar.
  const Entries& entries() const { return entries_; }

 private:
  Result<const Entry*> Lookup(uint32_t handle);
  Result<Argument> FindArgument(const v1::Argument& argument);

  const Session& session_;
  Entries entries_;
};

// For a oneof that is not set.
Status UnknownKind();

}  // namespace acceld::gateway
