// Allocations: the device's and the host's, their dma-bufs, and their residency.
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "tests/fakes/level_zero/state.h"

namespace acceld::fake::ze {
namespace {

// As in the headers of specification 1.14 and later.
constexpr int kSystemMemoryType = 0x00020037;
constexpr ze_host_mem_alloc_flags_t kReadOnly = 1 << 4;
struct SystemMemory {
  ze_base_desc_t base;
  std::byte* data;
  uint64_t size;
};

uint64_t AddressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// What a description's pNext chain holds.
struct Extensions {
  bool relaxed = false;
  const ze_external_memory_export_desc_t* exporting = nullptr;
  const ze_external_memory_import_fd_t* importing = nullptr;
  const SystemMemory* mapping = nullptr;

  explicit Extensions(const void* next) {
    for (; next != nullptr; next = static_cast<const ze_base_desc_t*>(next)->pNext) {
      int type = 0;
      std::memcpy(&type, next, sizeof type);
      if (type == ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC) {
        relaxed = static_cast<const ze_relaxed_allocation_limits_exp_desc_t*>(next)->flags ==
                  ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE;
      } else if (type == ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC) {
        exporting = static_cast<const ze_external_memory_export_desc_t*>(next);
      } else if (type == ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD) {
        importing = static_cast<const ze_external_memory_import_fd_t*>(next);
      } else {
        Require(type == kSystemMemoryType && !state().old, "the driver lacks that extension",
                ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION);
        mapping = static_cast<const SystemMemory*>(next);
      }
    }
  }

  void RequireFor(uint64_t size) const {
    Require(relaxed || size <= kMaxAllocation, "the size is past maxMemAllocSize",
            ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
  }
};

void RequireDmaBuf(ze_external_memory_type_flags_t flags) {
  Require(flags == ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF && state().machine.shares_memory,
          "the device does not share memory in that way", ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION);
}

// These need the state's mutex.

std::map<uint64_t, Allocation>::iterator Holding(uint64_t address) {
  auto& all = state().allocations;
  auto found = all.upper_bound(address);
  if (found == all.begin()) return all.end();
  --found;
  return address - found->first < found->second.size ? found : all.end();
}

Allocation& WithinOne(const Context& context, const void* pointer, uint64_t size) {
  const auto found = Holding(AddressOf(pointer));
  Require(found != state().allocations.end() && found->second.context == &context,
          "the memory is not of this context");
  Require(RangeFits(AddressOf(pointer) - found->first, size, found->second.size),
          "the range reaches outside its allocation");
  return found->second;
}

ze_result_t Add(uint64_t address, Allocation allocation, void** out) {
  ++allocation.context->children;
  if (allocation.id == 0) allocation.id = ++state().last_id;
  state().allocations[address] = std::move(allocation);
  *out = reinterpret_cast<void*>(address);
  return ZE_RESULT_SUCCESS;
}

ze_result_t AllocDevice(ze_context_handle_t handle, const ze_device_mem_alloc_desc_t* description,
                        size_t size, size_t alignment, ze_device_handle_t device, void** out) {
  State& s = state();
  const auto context = s.contexts.Get(handle);
  const int number = context->Member(device);
  Require(description->stype == ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, "the stype is wrong");
  Require(description->ordinal == 0 && alignment <= kGranularity, "no such memory or alignment");
  const Extensions extensions(description->pNext);
  Require(extensions.mapping == nullptr, "system memory is mapped by zeMemAllocHost");
  extensions.RequireFor(size);
  if (extensions.exporting != nullptr) RequireDmaBuf(extensions.exporting->flags);

  const std::lock_guard lock(s.mutex);
  Allocation allocation{context.get(), size, 0, device};
  allocation.exportable = extensions.exporting != nullptr;
  allocation.imported = extensions.importing != nullptr;
  if (allocation.imported) {
    RequireDmaBuf(extensions.importing->flags);
    // Nobody can tell beforehand, so these are no breaches. Nor does the driver check the size.
    if (!Vram::IsExported(s.board, extensions.importing->fd))
      return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    allocation.vram = std::make_shared<Vram>(Vram::Import(s.board, extensions.importing->fd));
    if (s.machine.islands.at(number) != s.machine.islands.at(allocation.vram->device()))
      return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    allocation.size = std::min(size, allocation.vram->size());
    if (!s.old) close(extensions.importing->fd);
  } else {
    if (size > s.machine.device_bytes) return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
    allocation.resident = 1U << number;
    for (const auto& [address, cached] : s.allocations) {
      if (cached.context != nullptr || cached.size != size) continue;
      allocation.id = cached.id;
      allocation.vram = cached.vram;
      return Add(address, allocation, out);
    }
    allocation.vram =
        std::make_shared<Vram>(Vram::Allocate(s.board, number, RoundUp(size, kGranularity)));
  }
  const uint64_t address = s.memory.Reserve(allocation.vram->size());
  s.memory.Map(address, allocation.vram->size(), allocation.vram);
  if (!allocation.imported)
    s.memory.SetAccess(address, allocation.vram->size(), number, Access::kReadWrite);
  return Add(address, std::move(allocation), out);
}

ze_result_t AllocHost(ze_context_handle_t handle, const ze_host_mem_alloc_desc_t* description,
                      size_t size, size_t /*alignment*/, void** out) {
  State& s = state();
  const auto context = s.contexts.Get(handle);
  Require(description->stype == ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, "the stype is wrong");
  const Extensions extensions(description->pNext);
  Require(!extensions.exporting && !extensions.importing, "shared host memory is not modelled");
  extensions.RequireFor(size);
  const Access access = (description->flags & kReadOnly) != 0 ? Access::kRead : Access::kReadWrite;

  const std::lock_guard lock(s.mutex);
  Allocation allocation{context.get(), size, 0};
  std::byte* data = nullptr;
  if (const SystemMemory* range = extensions.mapping) {
    data = range->data;
    Require(range->size == size && (AddressOf(data) | size) % posix::PageBytes() == 0,
            "the range is not whole pages");
    Require(s.memory.Pin(data, size, context->devices.front(), access),
            "the range overlaps one that is mapped already");
  } else {
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    data = static_cast<std::byte*>(std::memset(pages, kDirt, size));
    allocation.owns_pages = true;
    s.memory.Pin(data, size, -1, access);
  }
  return Add(AddressOf(data), std::move(allocation), out);
}

ze_result_t Free(ze_context_handle_t handle, void* pointer) {
  State& s = state();
  const auto context = s.contexts.Get(handle);
  const std::lock_guard lock(s.mutex);
  const uint64_t address = AddressOf(pointer);
  Allocation& allocation = WithinOne(*context, pointer, 1);
  Require(s.allocations.contains(address), "the pointer is not the start of an allocation");
  if (allocation.exported >= 0) close(std::exchange(allocation.exported, -1));
  --context->children;
  if (allocation.vram && !allocation.imported && s.reuses_memory) {
    allocation.context = nullptr;
    return ZE_RESULT_SUCCESS;
  }
  const Allocation freed = std::move(s.allocations.extract(address).mapped());
  if (freed.vram) {
    s.memory.Unmap(address, freed.vram->size());
    s.memory.Free(address, freed.vram->size());
  } else {
    s.memory.Unpin(static_cast<std::byte*>(pointer));
    if (freed.owns_pages) munmap(pointer, freed.size);
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t FreeExt(ze_context_handle_t context, const ze_memory_free_ext_desc_t* description,
                    void* pointer) {
  RequirePlain(description, ZE_STRUCTURE_TYPE_MEMORY_FREE_EXT_DESC);
  Require(description->freePolicy == ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_BLOCKING_FREE,
          "only the blocking policy is modelled");
  AwaitAllLists();
  return Free(context, pointer);
}

ze_result_t GetAllocProperties(ze_context_handle_t handle, const void* pointer,
                               ze_memory_allocation_properties_t* properties,
                               ze_device_handle_t* device) {
  const auto context = state().contexts.Get(handle);
  Require(properties->stype == ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES,
          "the stype is wrong");
  const std::lock_guard lock(state().mutex);
  const auto found = Holding(AddressOf(pointer));
  properties->type = ZE_MEMORY_TYPE_UNKNOWN;
  if (found == state().allocations.end()) return ZE_RESULT_SUCCESS;
  Allocation& allocation = found->second;
  properties->type = allocation.vram ? ZE_MEMORY_TYPE_DEVICE : ZE_MEMORY_TYPE_HOST;
  properties->id = allocation.id;
  if (device != nullptr) *device = allocation.device;
  if (auto* wanted = static_cast<ze_external_memory_export_fd_t*>(properties->pNext)) {
    RequirePlain(wanted, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD);
    RequireDmaBuf(wanted->flags);
    Require(allocation.context == context.get(), "the memory is not of this context");
    if (!allocation.exportable) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    if (allocation.exported < 0) allocation.exported = allocation.vram->Export();
    wanted->fd = allocation.exported;
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t GetAddressRange(ze_context_handle_t handle, const void* pointer, void** base,
                            size_t* size) {
  const auto context = state().contexts.Get(handle);
  const std::lock_guard lock(state().mutex);
  const Allocation& allocation = WithinOne(*context, pointer, 1);
  if (base != nullptr) *base = reinterpret_cast<void*>(Holding(AddressOf(pointer))->first);
  if (size != nullptr) *size = allocation.imported ? allocation.vram->size() : allocation.size;
  return ZE_RESULT_SUCCESS;
}

}  // namespace

ze_result_t MakeResident(ze_context_handle_t handle, ze_device_handle_t device, void* pointer,
                         size_t size) {
  const auto context = state().contexts.Get(handle);
  const int number = context->Member(device);
  const std::lock_guard lock(state().mutex);
  Allocation& allocation = WithinOne(*context, pointer, size);
  if (allocation.vram) {
    state().memory.SetAccess(Holding(AddressOf(pointer))->first, allocation.vram->size(), number,
                             Access::kReadWrite);
  }
  allocation.resident |= 1U << number;
  return ZE_RESULT_SUCCESS;
}

Operand OperandOf(const Context& context, int device, const void* pointer, uint64_t size,
                  Access access) {
  const std::lock_guard lock(state().mutex);
  Require((WithinOne(context, pointer, size).resident >> device & 1) != 0,
          "the memory is not resident on the device");
  return state().memory.Resolve(device, AddressOf(pointer), size, access);
}

bool IsImported(const void* pointer) {
  const std::lock_guard lock(state().mutex);
  const auto found = Holding(AddressOf(pointer));
  return found != state().allocations.end() && found->second.imported;
}

const Context* ContextAt(uint64_t address) {
  const std::lock_guard lock(state().mutex);
  const auto found = Holding(address);
  return found == state().allocations.end() ? nullptr : found->second.context;
}

}  // namespace acceld::fake::ze

FAKE_ZE_TABLE(Mem, ze_mem_dditable_t) {
  table->pfnAllocDevice = FAKE_ZE_CALL(zeMemAllocDevice, AllocDevice);
  table->pfnAllocHost = FAKE_ZE_CALL(zeMemAllocHost, AllocHost);
  table->pfnGetAddressRange = FAKE_ZE_CALL(zeMemGetAddressRange, GetAddressRange);
  table->pfnFree = FAKE_ZE_CALL(zeMemFree, Free);
  table->pfnFreeExt = FAKE_ZE_CALL(zeMemFreeExt, FreeExt);
  table->pfnGetAllocProperties = FAKE_ZE_CALL(zeMemGetAllocProperties, GetAllocProperties);
  return ZE_RESULT_SUCCESS;
}
