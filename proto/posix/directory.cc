#include "proto/posix/directory.h"

#include <unistd.h>

#include <cstdlib>

namespace acceld::posix {
namespace {

constexpr char kServiceDir[] = "/run/acceld";

std::string Variable(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

std::string DefaultDaemonDir() {
  if (std::string dir = Variable("ACCELD_DIR"); !dir.empty()) return dir;
  const std::string runtime = Variable("XDG_RUNTIME_DIR");
  return runtime.empty() || geteuid() == 0 ? kServiceDir : runtime + "/acceld";
}

std::string DefaultClientDir() {
  const std::string dir = DefaultDaemonDir();
  const bool chosen = !Variable("ACCELD_DIR").empty();
  return chosen || access(ClientSocket(dir).c_str(), F_OK) == 0 ? dir : kServiceDir;
}

}  // namespace acceld::posix
