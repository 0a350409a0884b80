#include "proto/base/sizes.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <limits>
#include <span>

namespace acceld {
namespace {

struct Unit {
  std::array<std::string_view, 4> spellings;
  uint64_t scale;
};

// An empty spelling is a bare number, which the first unit of each table takes.
constexpr std::array<Unit, 6> kSizeUnits = {{{{"", "b", "byte", "bytes"}, 1},
                                             {{"k", "kb", "ki", "kib"}, kKiB},
                                             {{"m", "mb", "mi", "mib"}, kMiB},
                                             {{"g", "gb", "gi", "gib"}, kGiB},
                                             {{"t", "tb", "ti", "tib"}, kGiB* kKiB},
                                             {{"p", "pb", "pi", "pib"}, kGiB* kMiB}}};
constexpr uint64_t kSecond = 1'000'000'000;
constexpr std::array<Unit, 5> kTimeUnits = {{{{"", "s", "sec", "seconds"}, kSecond},
                                             {{"us", "usec"}, 1'000},
                                             {{"ms", "msec"}, 1'000'000},
                                             {{"m", "min", "minute", "minutes"}, 60 * kSecond},
                                             {{"h", "hr", "hour", "hours"}, 3600 * kSecond}}};

std::string_view Trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

Result<uint64_t> ParseQuantity(std::string_view original, std::span<const Unit> units,
                               std::string_view kind, std::string_view examples) {
  const std::string_view text = Trim(original);
  long double number = 0;  // Holds every 64-bit integer exactly.
  const auto parsed = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  std::string suffix(Trim({parsed.ptr, text.end()}));
  for (char& letter : suffix) letter = static_cast<char>(std::tolower(letter));
  const auto unit = std::find_if(units.begin(), units.end(), [&](const Unit& candidate) {
    return std::count(candidate.spellings.begin(), candidate.spellings.end(), suffix) > 0;
  });
  if (parsed.ec != std::errc() || !(number >= 0) || unit == units.end()) {
    return Fail(Code::kInvalidArgument, Quote(original), " is not a ", kind, ": write it like ",
                examples);
  }
  const long double scaled = number * unit->scale + 0.5L;
  if (scaled >= std::numeric_limits<int64_t>::max()) {
    return Fail(Code::kOutOfRange, Quote(original), " is too large a ", kind);
  }
  return static_cast<uint64_t>(scaled);
}

// Unlike printf, takes no notice of the application's locale.
std::string OneDecimal(double number) {
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), number, std::chars_format::fixed, 1).ptr};
}

}  // namespace

Result<uint64_t> ParseSize(std::string_view text) {
  return ParseQuantity(text, kSizeUnits, "size", "4096, 512M or 1.5 GiB");
}

Result<Duration> ParseDuration(std::string_view text) {
  return Duration(TRY(ParseQuantity(text, kTimeUnits, "duration", "250ms, 90s or 1.5h")));
}

std::string FormatSize(uint64_t bytes) {
  if (bytes < kKiB) return Cat(bytes, " B");
  auto number = static_cast<double>(bytes) / kKiB;
  const char* prefix = "KMGTPE";
  for (; number >= 1023.95; ++prefix) number /= kKiB;
  return Cat(OneDecimal(number), ' ', *prefix, "iB");
}

std::string FormatDuration(Duration duration) {
  if (duration < std::chrono::seconds(1)) return Cat(duration.count() / 1'000'000, " ms");
  return Cat(OneDecimal(std::chrono::duration<double>(duration).count()), " s");
}

}  // namespace acceld
