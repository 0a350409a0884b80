#include "daemon/common/log.h"

#include <google/protobuf/stubs/logging.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace acceld {

void StartLogging(const char* name) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt(name));
  // It would log each message that it cannot parse, as often as a client likes.
  google::protobuf::SetLogHandler(nullptr);
}

void Log(Level level, std::string_view text) {
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::info, spdlog::level::warn,
                                                   spdlog::level::err};
  spdlog::log(kLevels[static_cast<int>(level)], Printable(text));
}

}  // namespace acceld
