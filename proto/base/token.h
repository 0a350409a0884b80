// The text of a token: "acceld1-<secret>-<object>-<serial>", each part in hexadecimal.
//
// The secret stands for an object and rights. The next part is random too, but the same in all of
// an object's tokens, so that they can be compared. The serial stands for one export.
#pragma once

#include <string_view>

#include "proto/base/limits.h"
#include "proto/base/result.h"

namespace acceld {

struct Token {
  static constexpr std::string_view kPrefix = "acceld1-";
  static constexpr size_t kSecretDigits = 32;
  static constexpr size_t kObjectDigits = 14;
  static constexpr size_t kGrantBytes = kPrefix.size() + kSecretDigits + 1 + kObjectDigits;
  // Serials come round again, long after a token has stopped being fresh.
  using Serial = uint32_t;
  static_assert(kGrantBytes + 1 + 2 * sizeof(Serial) <= limits::kTokenBytes);

  static Result<Token> Parse(std::string_view text) {
    // Tokens pass through files and pipes, and pick up line ends there.
    constexpr std::string_view kSpace = " \t\n\v\f\r";
    text = text.substr(0, text.find_last_not_of(kSpace) + 1);
    if (!text.empty()) text.remove_prefix(text.find_first_not_of(kSpace));
    if (text.starts_with(kPrefix) && text.size() >= kGrantBytes + 2 &&
        text.size() <= limits::kTokenBytes) {
      return Token{text};
    }
    // No message repeats the token: it is a secret, and messages end up in logs.
    return Fail(Code::kInvalidArgument, "this is not a whole token; one starts with ", kPrefix);
  }

  // All but the serial.
  std::string_view grant() const { return text.substr(0, kGrantBytes); }
  std::string_view object() const { return grant().substr(kGrantBytes - kObjectDigits); }

  std::string_view text;
};

}  // namespace acceld
