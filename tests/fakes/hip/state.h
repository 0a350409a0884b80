// What the fake libamdhip64 knows in one process, and what every call of it goes through.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "backends/hip/api.h"
#include "tests/fakes/core/address_space.h"
#include "tests/fakes/core/engine.h"
#include "tests/fakes/core/handles.h"
#include "tests/fakes/core/plain.h"

namespace acceld::fake::hip {

using namespace backend::hip;  // NOLINT(google-build-using-namespace): the interface that it fakes.

// The exported calls, so that a definition that differs from the list does not compile.
#define FAKE_HIP_DECLARE(result, name, parameters) \
  extern "C" [[gnu::visibility("default")]] result name parameters;
ACCELD_HIP_SYMBOLS(FAKE_HIP_DECLARE)
// Only applications make these.
FAKE_HIP_DECLARE(Error, hipMalloc, (void**, size_t))
FAKE_HIP_DECLARE(Error, hipFree, (void*))
FAKE_HIP_DECLARE(Error, hipStreamBeginCapture, (StreamHandle, int))
#undef FAKE_HIP_DECLARE

inline constexpr uint32_t kMaxThreads = 1024;
inline constexpr uint32_t kMaxSharedBytes = 64 * kKiB;

// Devices are the machine's numbers everywhere but in the API, which has ordinals among the visible
// ones.
struct Stream {
  int device;
  Engine engine;
  std::atomic<bool> capturing = false;

  explicit Stream(int device);
  void Finish() { engine.Wait(engine.submitted()); }
};

struct Event {
  int device = 0;
  std::mutex mutex;
  std::weak_ptr<Stream> stream;
  uint64_t ticket = 0;  // 0 if it stands for no work.
  int waiters = 0;
};

struct Allocation {
  std::shared_ptr<const Vram> vram;
  bool exportable;
  int home;  // The device that was current when it was made or imported.
};

struct Function {
  int device;
  const Twin* twin;
};

struct Module {
  int device;
  std::map<std::string, FunctionHandle> functions{};
};

// The device that the runtime takes each mapping or pinned range to belong to.
class Homes {
 public:
  void Set(uint64_t start, uint64_t size, int device) {
    const std::lock_guard lock(mutex_);
    devices_.erase(devices_.lower_bound(start), devices_.lower_bound(start + size));
    devices_[start] = device;
  }

  // `address` lies in a range that was set.
  int Of(uint64_t address) {
    const std::lock_guard lock(mutex_);
    return std::prev(devices_.upper_bound(address))->second;
  }

 private:
  std::mutex mutex_;
  std::map<uint64_t, int> devices_;  // By start.
};

struct State {
  State();

  Board& board = BoardNamedBy("ACCELD_FAKE_HIP");
  const Machine& machine = board.machine();
  const int version = machine.driver_version != 0 ? machine.driver_version : Version(7, 1);
  const std::vector<int> visible;

  std::array<std::atomic<bool>, kMaxDevices> waits_asleep{};
  std::atomic<int> sticky_error = 0;

  AddressSpace memory{machine};
  PlainMemory plain{board, memory};
  Homes homes;
  Handles<MemoryHandle, Allocation> allocations{kInvalidValue};
  // ROCm 6 never gives back what a handle held.
  Handles<MemoryHandle, Allocation> leaked{kInvalidValue};
  Handles<StreamHandle, Stream> streams{kInvalidHandle};
  Handles<EventHandle, Event> events{kInvalidHandle};
  Handles<ModuleHandle, Module> modules{kInvalidHandle};
  Handles<FunctionHandle, Function> functions{kInvalidHandle};
};

// Never destroyed, like a real runtime's: calls may come while the process exits.
State& state();

// "GPU-" and 16 digits, or "GPU-XX" for the third device, which is of a kind that has no id.
std::string UuidOf(int device);

// These two throw Breach.
int DeviceAt(int ordinal);
int CurrentDevice();

// Waits for all of a device's streams.
void FinishDevice(int device);

// The error of a fault on a GPU, if there has been one. ROCm 6 ends the process instead.
Error Health();

// Returns kSuccess if the call may go ahead, and suffers the fault injected there.
Error Admit(std::string_view name);
// The error for the exception being handled.
Error Refuse(std::string_view name);

// Returns the error, which hipGetLastError then reports unless it is kSuccess or kNotReady.
Error Remember(Error error);

// Serves a call with `body`, which returns nothing or an Error, or throws.
template <typename Body>
Error Serve(std::string_view name, const Body& body) {
  try {
    if (const Error refusal = Admit(name); refusal != kSuccess) return Remember(refusal);
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return kSuccess;
    } else {
      return Remember(body());
    }
  } catch (...) {
    return Remember(Refuse(name));
  }
}

inline uint64_t AddressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

}  // namespace acceld::fake::hip
