// What the fake libcuda.so.1 knows in one process, and how its calls are declared.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>
#include <sys/types.h>

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "tests/fakes/core/address_space.h"
#include "tests/fakes/core/engine.h"
#include "tests/fakes/core/handles.h"
#include "tests/fakes/core/plain.h"
#include "tests/fakes/cuda/image.h"

namespace acceld::fake::cuda {

// A primary context. Devices are the machine's numbers everywhere but in the API, which has
// ordinals among the visible ones.
struct Context {
  int device = 0;
  std::atomic<int> retained = 0;
  std::atomic<int> objects = 0;  // Streams, events, modules and executable graphs.
  posix::Fd memory;
};

struct Stream {
  Context* context;
  std::shared_ptr<Engine> engine;
  bool capturing = false;  // Only to be asked about: work is not captured.
};

struct Event {
  Context* context;
  bool blocking;
  std::mutex mutex{};
  std::weak_ptr<Engine> engine{};
  uint64_t ticket = 0;
};

struct Allocation {
  std::shared_ptr<const Vram> vram;
  bool exportable;
};

struct Function {
  Context* context = nullptr;
  Declaration declaration;
  const Twin* twin = nullptr;
  std::atomic<uint32_t> max_dynamic_shared_bytes = 0;
};

struct Module {
  Context* context;
  std::map<std::string, CUfunction> functions{};
};

struct Graph;
struct GraphNode;
struct Executable;

struct State {
  Board& board = BoardNamedBy("ACCELD_FAKE_CUDA");
  const Machine& machine = board.machine();
  const int version = machine.driver_version != 0 ? machine.driver_version : CUDA_VERSION;

  std::mutex mutex;  // For initialization, and for making and ending contexts.
  std::atomic<pid_t> initialized_by = 0;
  std::vector<int> visible;
  std::array<Context, kMaxDevices> contexts;
  std::atomic<int> sticky_error = 0;

  // Of what cuMemHostAlloc gave, by address. Under the mutex too.
  std::map<uint64_t, uint64_t> plain_sizes;

  AddressSpace memory{machine};
  PlainMemory plain{board, memory};
  Handles<CUmemGenericAllocationHandle, Allocation> allocations{CUDA_ERROR_INVALID_VALUE};
  Handles<CUstream, Stream> streams{CUDA_ERROR_INVALID_HANDLE};
  Handles<CUevent, Event> events{CUDA_ERROR_INVALID_HANDLE};
  Handles<CUmodule, Module> modules{CUDA_ERROR_INVALID_HANDLE};
  Handles<CUfunction, Function> functions{CUDA_ERROR_INVALID_HANDLE};
  Handles<CUgraph, Graph> graphs{CUDA_ERROR_INVALID_VALUE};
  Handles<CUgraphNode, GraphNode> graph_nodes{CUDA_ERROR_INVALID_VALUE};
  Handles<CUgraphExec, Executable> executables{CUDA_ERROR_INVALID_VALUE};
};

// Never destroyed, like a real driver's: calls may come while the process exits.
State& state();

inline CUresult Health() { return static_cast<CUresult>(state().sticky_error.load()); }

// These two throw Breach.
int DeviceAt(int ordinal);
Context& CurrentContext();

// What must hold before a call. Each includes those before it.
enum class Needs { kNothing, kInit, kHealth, kContext };

// Returns CUDA_SUCCESS if the call may go ahead, and suffers the fault injected there.
CUresult Admit(std::string_view name, Needs needs);
// The error for the exception being handled.
CUresult Refuse(std::string_view name);

struct Entry {
  std::string_view name;
  int version;
  void* address;
};

std::vector<Entry> DeviceEntries();
std::vector<Entry> GraphEntries();
std::vector<Entry> MemoryEntries();
std::vector<Entry> ModuleEntries();
std::vector<Entry> StreamEntries();

}  // namespace acceld::fake::cuda

// The Entry for one version of a call, which `body` implements. The cast holds it to the header.
#define FAKE_CUDA_ENTRY(name, version, needs, body)                                        \
  Entry {                                                                                  \
#name, version,                                                                        \
        reinterpret_cast < void*>(static_cast <PFN_##name##_v##version>([](auto... args) { \
          try {                                                                            \
            const CUresult admitted = Admit(#name, Needs::needs);                          \
            return admitted == CUDA_SUCCESS ? body(args...) : admitted;                    \
          } catch (...) {                                                                  \
            return Refuse(#name);                                                          \
          }                                                                                \
        }))                                                                                \
  }
