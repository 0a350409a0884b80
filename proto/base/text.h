// Building messages, and showing other people's text without letting it act on a terminal or log.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

namespace acceld {

// Strings and integers in a row.
template <typename... Parts>
std::string Cat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<typename Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

// `text` with control characters, and bytes that are not UTF-8, written as \xNN.
std::string Printable(std::string_view text);

// Printable(text) in double quotes, cut short if it is very long.
std::string Quote(std::string_view text);

}  // namespace acceld
