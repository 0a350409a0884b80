// What every call goes through.
#include "tests/fakes/level_zero/state.h"

namespace acceld::fake::ze {

State& state() {
  static auto* const state = new State;
  return *state;
}

std::unique_lock<std::mutex> Exclusively(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::try_to_lock);
  Require(lock.owns_lock(), "another thread is using the same handle");
  return lock;
}

ze_result_t Enter(const char* name, const std::function<ze_result_t()>& body) {
  try {
    const int injected = state().board.Visit(name);
    return injected != 0 ? static_cast<ze_result_t>(injected) : body();
  } catch (const OutOfMemory&) {
    return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  } catch (const Breach& breach) {
    // Nothing can be ended in order on a lost device.
    if (state().sticky_error == 0) state().board.Breach(Cat(name, ": ", breach.what()));
    return breach.error != 0 ? static_cast<ze_result_t>(breach.error)
                             : ZE_RESULT_ERROR_INVALID_ARGUMENT;
  }
}

}  // namespace acceld::fake::ze
