// The extension that maps a process's own memory for a GPU. It is newer than the headers that the
// backend builds against, so its parts are declared here.
#pragma once

#include <level_zero/ze_api.h>

#include <cstdint>

namespace acceld::backend::ze::sysmem {

inline constexpr const char* kExtension = "ZE_extension_external_memmap_sysmem";
inline constexpr auto kStructureType = static_cast<ze_structure_type_t>(0x00020037);
inline constexpr ze_host_mem_alloc_flags_t kReadOnly = ZE_BIT(4);

// For the pNext of a ze_host_mem_alloc_desc_t. The range is whole pages.
struct Description {
  ze_structure_type_t stype;
  const void* next;
  void* memory;
  uint64_t size;
};

}  // namespace acceld::backend::ze::sysmem
