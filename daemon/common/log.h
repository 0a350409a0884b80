// The daemon's log, on standard error. Whatever the text holds, it stays one harmless line.
#pragma once

#include <string_view>

#include "proto/base/text.h"

namespace acceld {

enum class Level { kInfo, kWarning, kError };

// Once, at the start of a process.
void StartLogging(const char* name);

void Log(Level level, std::string_view text);

template <typename... Parts>
void Log(Level level, std::string_view first, const Parts&... rest) {
  Log(level, Cat(first, rest...));
}

}  // namespace acceld
