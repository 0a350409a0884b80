// Compiles only if every constant, struct and signature in backends/hip/api.h is as AMD's headers
// declare it.
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

#include <cstddef>
#include <type_traits>

#include "backends/hip/api.h"

namespace acceld::backend::hip {
namespace {

static_assert(HIP_VERSION_MAJOR == ACCELD_ROCM_MAJOR && HIP_VERSION >= Version(6, 2));
static_assert(HIP_VERSION == Version(HIP_VERSION_MAJOR, HIP_VERSION_MINOR) + HIP_VERSION_PATCH);

#define CHECK_CONSTANT(ours, theirs, value) \
  static_assert(int64_t{ours} == int64_t{theirs}, #theirs);
ACCELD_HIP_CONSTANTS(CHECK_CONSTANT)

// Our counterpart of each of AMD's types.
template <typename Theirs>
struct Counterpart {
  using Type =
      std::conditional_t<std::is_enum_v<Theirs> && sizeof(Theirs) == sizeof(int), int, Theirs>;
};

template <typename Theirs>
using Ours = typename Counterpart<Theirs>::Type;

template <>
struct Counterpart<void> {
  using Type = void;
};

template <typename Theirs>
struct Counterpart<const Theirs> {
  using Type = const Ours<Theirs>;
};

template <typename Theirs>
struct Counterpart<Theirs*> {
  using Type = Ours<Theirs>*;
};

template <typename Returned, typename... Parameters>
struct Counterpart<Returned(Parameters...)> {
  using Type = Ours<Returned>(Ours<Parameters>...);
};

#define PAIR(ours, theirs)     \
  template <>                  \
  struct Counterpart<theirs> { \
    using Type = ours;         \
  }

PAIR(MemoryHandle, hipMemGenericAllocationHandle_t);
PAIR(StreamHandle, hipStream_t);
PAIR(EventHandle, hipEvent_t);
PAIR(ModuleHandle, hipModule_t);
PAIR(FunctionHandle, hipFunction_t);

#define CHECK_STRUCT(ours, theirs) \
  PAIR(ours, theirs);              \
  static_assert(sizeof(ours) == sizeof(theirs) && alignof(ours) == alignof(theirs))

#define CHECK_FIELD(theirs, their_field, our_field)                                   \
  static_assert(offsetof(Ours<theirs>, our_field) == offsetof(theirs, their_field) && \
                sizeof(Ours<theirs>::our_field) == sizeof(theirs::their_field))

CHECK_STRUCT(Uuid, hipUUID);
CHECK_FIELD(hipUUID, bytes, text);

CHECK_STRUCT(IpcHandle, hipIpcMemHandle_t);
CHECK_FIELD(hipIpcMemHandle_t, reserved, bytes);

CHECK_STRUCT(Location, hipMemLocation);
CHECK_FIELD(hipMemLocation, type, type);
CHECK_FIELD(hipMemLocation, id, id);

CHECK_STRUCT(MemoryProperties, hipMemAllocationProp);
CHECK_FIELD(hipMemAllocationProp, type, type);
CHECK_FIELD(hipMemAllocationProp, requestedHandleType, handle_type);
CHECK_FIELD(hipMemAllocationProp, location, location);
CHECK_FIELD(hipMemAllocationProp, win32HandleMetaData, windows_attributes);
CHECK_FIELD(hipMemAllocationProp, allocFlags, flags);

CHECK_STRUCT(AccessGrant, hipMemAccessDesc);
CHECK_FIELD(hipMemAccessDesc, location, location);
CHECK_FIELD(hipMemAccessDesc, flags, access);

// The header renames a call by a macro when its binary interface changes, as it did with
// hipGetDeviceProperties. The plain name, which is the one looked up, then means the old one.
#define TEXT_OF(expanded) #expanded
#define CHECK_SYMBOL(result, name, parameters)                                     \
  static_assert(std::is_same_v<result parameters, Ours<decltype(::name)>>, #name); \
  static_assert(sizeof #name == sizeof TEXT_OF(name), #name);
ACCELD_HIP_SYMBOLS(CHECK_SYMBOL)

}  // namespace
}  // namespace acceld::backend::hip
