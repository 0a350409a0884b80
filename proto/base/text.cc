#include "proto/base/text.h"

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <cwchar>
#include <cwctype>

namespace acceld {

std::string Printable(std::string_view text) {
  // Loading the locale would be a good part of what connecting costs.
  if (std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; })) {
    return std::string(text);
  }
  // The locale of this thread only, and only meanwhile: the process may be somebody else's.
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t callers = uselocale(kUtf8);
  std::string shown;
  while (!text.empty()) {
    wchar_t letter = 0;
    std::mbstate_t state{};
    size_t length = std::mbrtowc(&letter, text.data(), text.size(), &state);
    if (length == 0 || length > text.size() || letter > 0x10ffff || std::iswcntrl(letter)) {
      char escape[5];
      std::snprintf(escape, sizeof escape, "\\x%02x", static_cast<unsigned char>(text.front()));
      shown += escape;
      length = 1;
    } else {
      shown += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  uselocale(callers);
  return shown;
}

std::string Quote(std::string_view text) {
  constexpr size_t kLongest = 300;
  return Cat('"', Printable(text.substr(0, kLongest)), text.size() > kLongest ? "...\"" : "\"");
}

}  // namespace acceld
