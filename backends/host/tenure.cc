#include "backends/host/tenure.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace acceld::backend::host {
namespace {

bool Membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }

}  // namespace

bool Tenure::Available() {
  static const bool registered = Membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
  return registered;
}

bool Tenure::Revoke() {
  if (!in_call_.load(std::memory_order_relaxed)) return false;
  Claim made = Claim::kMade;
  claim_.store(made);
  const bool in_call =
      Membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) && in_call_.load(std::memory_order_acquire);
  // A holder that has come back meanwhile has withdrawn the claim.
  return claim_.compare_exchange_strong(made, in_call ? Claim::kWon : Claim::kNone) && in_call;
}

}  // namespace acceld::backend::host
