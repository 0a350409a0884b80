#include "daemon/worker/give_up.h"

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "backends/host/running.h"
#include "daemon/common/child.h"

namespace acceld::worker {
namespace {

// Safe in a signal handler.
template <typename... Parts>
[[noreturn]] void ExitSaying(Parts... parts) {
  const std::array pieces = {iovec{const_cast<char*>(parts), std::strlen(parts)}...};
  writev(kLastWordsSocket, pieces.data(), pieces.size());
  std::_Exit(EXIT_FAILURE);
}

// What handled each signal before. A handler has no other way to be told.
std::array<struct sigaction, NSIG> earlier_actions;

void OnFault(int signal) {
  if (const char* kernel = backend::host::RunningKernel()) {
    ExitSaying("kernel \"", kernel, "\" raised SIG", sigabbrev_np(signal));
  }
  sigaction(signal, &earlier_actions[signal], nullptr);
  raise(signal);
}

}  // namespace

void GiveUp(const Status& reason) { ExitSaying(reason.message().c_str()); }

void CatchKernelFaults() {
  struct sigaction action {};
  action.sa_handler = OnFault;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) {
    sigaction(signal, &action, &earlier_actions[signal]);
  }
}

}  // namespace acceld::worker
