#include "proto/base/names.h"

#include "proto/base/limits.h"

namespace acceld {

Status CheckName(std::string_view name) {
  if (name.empty() || name.size() > limits::kNameBytes) {
    return Fail(Code::kInvalidArgument, "a name has 1 to ", limits::kNameBytes, " bytes, not ",
                name.size());
  }
  if (Printable(name) != name) {
    return Fail(Code::kInvalidArgument, "the name ", Quote(name),
                " is not UTF-8 text free of control characters");
  }
  return {};
}

}  // namespace acceld
