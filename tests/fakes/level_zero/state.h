// What the fake Level Zero driver knows in one process, and how its calls are declared.
#pragma once

#include <level_zero/ze_ddi.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "tests/fakes/core/engine.h"
#include "tests/fakes/core/handles.h"
#include "tests/fakes/level_zero/releases.h"

namespace acceld::fake::ze {

inline constexpr uint64_t kMaxAllocation = 4 * kGiB - 8 * kKiB;
inline constexpr uint32_t kMaxThreads = 1024;
inline constexpr uint32_t kLocalMemory = 64 * kKiB;
// The first group of engines only copies.
inline constexpr uint32_t kComputeGroup = 1;
inline constexpr uint32_t kComputeEngines = 2;

struct Driver {
  std::vector<ze_device_handle_t> devices;
};

struct Device {
  int number;  // The machine's, or -1 for a card of several tiles.
  const Driver* driver;
  std::vector<ze_device_handle_t> tiles{};
};

// The number of objects that must go before their parent does.
using Children = std::atomic<int>;

// Counts among a parent's children for as long as it lives.
class Child {
 public:
  explicit Child(Children& siblings) : siblings_(siblings) { ++siblings_; }
  Child(const Child&) = delete;
  ~Child() { --siblings_; }

 private:
  Children& siblings_;
};

struct Context {
  std::vector<int> devices;
  Children children = 0;

  // The number of a device of this context.
  int Member(ze_device_handle_t device) const;
};

struct Allocation {
  Context* context;
  uint64_t size;
  uint64_t id;
  ze_device_handle_t device = nullptr;  // Null for host memory.
  std::shared_ptr<const Vram> vram{};
  bool owns_pages = false;
  bool imported = false;
  bool exportable = false;
  int exported = -1;
  uint32_t resident = 0;  // A bit for each device.
};

struct List;
struct EventPool;
struct Event;
struct Module;
struct Kernel;

struct State {
  Board& board = BoardNamedBy("ACCELD_FAKE_ZE");
  const Machine machine = WithOneAddressSpace(board.machine());
  const bool old = machine.driver_version != kRelease2026;

  std::once_flag started;
  std::vector<ze_driver_handle_t> driver_list;
  bool reuses_memory = false;
  // Only zeDeviceGetStatus tells of it, as with Intel's driver.
  std::atomic<int> sticky_error = 0;

  std::mutex mutex;                            // For the next two.
  std::map<uint64_t, Allocation> allocations;  // By address. A cached one has no context.
  uint64_t last_id = 0;
  AddressSpace memory{machine};

  Handles<ze_driver_handle_t, Driver> drivers{ZE_RESULT_ERROR_INVALID_NULL_HANDLE};
  Handles<ze_device_handle_t, Device> devices{ZE_RESULT_ERROR_INVALID_NULL_HANDLE};
  Handles<ze_context_handle_t, Context> contexts{ZE_RESULT_ERROR_INVALID_NULL_HANDLE};
  Handles<ze_command_list_handle_t, List> lists{ZE_RESULT_ERROR_INVALID_NULL_HANDLE};
  Handles<ze_event_pool_handle_t, EventPool> pools{ZE_RESULT_ERROR_INVALID_NULL_HANDLE};
  Handles<ze_event_handle_t, Event> events{ZE_RESULT_ERROR_INVALID_NULL_HANDLE};
  Handles<ze_module_handle_t, Module> modules{ZE_RESULT_ERROR_INVALID_NULL_HANDLE};
  Handles<ze_module_build_log_handle_t, std::string> logs{ZE_RESULT_ERROR_INVALID_NULL_HANDLE};
  Handles<ze_kernel_handle_t, Kernel> kernels{ZE_RESULT_ERROR_INVALID_NULL_HANDLE};

 private:
  static Machine WithOneAddressSpace(Machine machine) {
    machine.host_pointer_is_device_pointer = true;
    return machine;
  }
};

// Never destroyed, like a real driver's: calls may come while the process exits.
State& state();

// The rest throws Breach.

// Checks a structure's type, and that nothing is chained to it.
template <typename Structure>
void RequirePlain(const Structure* structure, ze_structure_type_t type) {
  Require(structure->stype == type, "a structure has the wrong stype");
  Require(structure->pNext == nullptr, "pNext is not null, and names no extension of that call");
}

// Holds an object that the specification gives to one thread at a time.
std::unique_lock<std::mutex> Exclusively(std::mutex& mutex);

// Bytes of one allocation of the context, which is resident on the device.
Operand OperandOf(const Context& context, int device, const void* pointer, uint64_t size,
                  Access access);
ze_result_t MakeResident(ze_context_handle_t context, ze_device_handle_t device, void* pointer,
                         size_t size);
bool IsImported(const void* pointer);
// The context of the allocation that holds an address, or null.
const Context* ContextAt(uint64_t address);

// A launch with the kernel's present arguments, which `engine` will have finished at `ticket`.
KernelCall CallOf(ze_kernel_handle_t kernel, const Context& context, int device,
                  const ze_group_count_t& groups, const std::shared_ptr<Engine>& engine,
                  uint64_t ticket);
// Returns once every list has finished what it has begun.
void AwaitAllLists();

// Counts a call, suffers the fault injected there, and turns exceptions into errors.
ze_result_t Enter(const char* name, const std::function<ze_result_t()>& body);

}  // namespace acceld::fake::ze

// The function for one call, which `body` implements. The cast holds it to the header.
#define FAKE_ZE_CALL(name, body)                                                                \
  static_cast<decltype(&name)>([](auto... args) {                                               \
    return ::acceld::fake::ze::Enter(#name, [&] { return ::acceld::fake::ze::body(args...); }); \
  })

// Opens the function from which the loader gets one table of calls, which is `table` in its body.
#define FAKE_ZE_TABLE(Name, Table)                                                  \
  extern "C" [[gnu::visibility("default")]] ze_result_t zeGet##Name##ProcAddrTable( \
      ze_api_version_t /*version*/, Table* table)
