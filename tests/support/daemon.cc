#include "tests/support/daemon.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <iterator>

namespace acceld::testing {
namespace {

posix::Fd NotifySocket(const std::string& path) {
  posix::Fd fd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  unlink(path.c_str());
  if (bind(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    throw std::runtime_error("cannot bind " + path);
  }
  return fd;
}

bool SaysReady(const posix::Fd& socket) {
  char text[256];
  const ssize_t size = recv(socket.get(), text, sizeof text, 0);
  return size > 0 && std::string_view(text, size).find("READY=1") != std::string_view::npos;
}

}  // namespace

Daemon::Daemon(DaemonOptions options) : options_(std::move(options)) { Start(); }

Daemon::~Daemon() {
  const int status = process_ ? Stop() : 0;
  const std::string text = log();
  if (status != 0 || text.find("Sanitizer") != std::string::npos ||
      text.find("runtime error:") != std::string::npos) {
    std::fprintf(stderr, "the daemon ended with status %d:\n%s", status, text.c_str());
    std::abort();
  }
}

std::string Daemon::log() const {
  std::ifstream file(folder_.path() / "log");
  return {std::istreambuf_iterator<char>(file), {}};
}

void Daemon::Start() {
  std::vector<std::string> command = {BuiltPath("bin/acceld"), "--dir", dir()};
  command.insert(command.end(), options_.flags.begin(), options_.flags.end());
  if (!options_.gateway) {
    command.emplace_back("--no-gateway");
  } else if (std::count(command.begin(), command.end(), "--metrics") == 0) {
    command.insert(command.end(), {"--metrics", "off"});
  }

  const std::string notify_path = folder_.path() / "notify";
  const posix::Fd notify = NotifySocket(notify_path);
  std::vector<std::string> environment = {"NOTIFY_SOCKET=" + notify_path};
  if (!options_.real_gpus) {
    environment.emplace_back("CUDA_VISIBLE_DEVICES=");
    environment.emplace_back("HIP_VISIBLE_DEVICES=-1");  // HIP may take an empty one for unset.
    environment.emplace_back("ZE_AFFINITY_MASK=9999");   // An empty one hides nothing.
  }
  environment.insert(environment.end(), options_.environment.begin(), options_.environment.end());

  process_.emplace([&](const Line&) {
    const std::string path = folder_.path() / "log";
    dup2(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644), STDERR_FILENO);
    Become(command, environment);
  });
  bool ready = false;
  Eventually([&] {
    ready = SaysReady(notify);
    return ready || !process_->running();
  });
  if (!ready) {
    Kill();
    throw std::runtime_error("the daemon did not start:\n" + log());
  }
}

int Daemon::Stop() {
  // In this order: a SIGCONT during the exit would undo LeakSanitizer's stopping of the threads.
  process_->Signal(SIGCONT);
  process_->Signal(SIGTERM);
  const int status = process_->Wait();
  process_.reset();
  return status;
}

void Daemon::Kill() { process_.reset(); }

uint64_t UsedBytes(const Client& client, const std::string& device) {
  for (const Device& found : client.devices()) {
    if (found.id == device) return found.used_bytes;
  }
  throw std::runtime_error("there is no " + device);
}

}  // namespace acceld::testing
