#include "tests/fakes/hip/state.h"

#include <sys/prctl.h>

#include <cstdlib>
#include <utility>

#include "tests/fakes/core/visible.h"

namespace acceld::fake::hip {
namespace {

thread_local Error last_error = kSuccess;

// HIP chooses among those that the layer beneath it shows, and also obeys NVIDIA's variable.
std::vector<int> VisibleDevices(const Machine& machine) {
  const bool has_own = std::getenv("HIP_VISIBLE_DEVICES") != nullptr;
  return Chosen(has_own ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES",
                Chosen("ROCR_VISIBLE_DEVICES", AllDevices(machine), UuidOf), UuidOf);
}

}  // namespace

State::State() : visible(VisibleDevices(machine)) {}

State& state() {
  static auto* const state = new State;
  return *state;
}

Stream::Stream(int device)
    : device(device), engine(state().board, state().sticky_error, kIllegalAddress) {}

std::string UuidOf(int device) {
  return device == 2 ? "GPU-XX" : Cat("GPU-b", device, "0123456789abcd");
}

void FinishDevice(int device) {
  for (const auto& stream : state().streams.All()) {
    if (stream->device == device) stream->Finish();
  }
}

Error Health() {
  const Error error = state().sticky_error;
  if (error != kSuccess && state().version < Version(7, 0)) {
    prctl(PR_SET_DUMPABLE, 0);
    std::abort();
  }
  return error;
}

Error Admit(std::string_view name) {
  if (const Error error = state().board.Visit(name); error != kSuccess) return error;
  if (name == "hipRuntimeGetVersion") return kSuccess;
  if (state().visible.empty()) return name == "hipInit" ? kInvalidDevice : kNoDevice;
  return Health();
}

Error Refuse(std::string_view name) {
  return ErrorFor(state().board, name, state().sticky_error, kOutOfMemory, kInvalidValue);
}

Error Remember(Error error) {
  if (error != kSuccess && error != kNotReady) last_error = error;
  return error;
}

Error hipGetLastError() { return std::exchange(last_error, kSuccess); }

const char* hipGetErrorName(Error error) {
#define FAKE_HIP_NAME(ours, theirs, value) {value, #theirs},
  static constexpr std::pair<int64_t, std::string_view> kConstants[] = {
      ACCELD_HIP_CONSTANTS(FAKE_HIP_NAME)};
  for (const auto& [value, name] : kConstants) {
    if (value == error && name.starts_with("hipError")) return name.data();
  }
  return "hipErrorUnknown";
}

const char* hipGetErrorString(Error /*error*/) { return "said the fake"; }

}  // namespace acceld::fake::hip
