// Host memory at a second address, for a driver that ties each address to one GPU.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <memory>

#include "backends/backend.h"
#include "proto/posix/memory.h"

namespace acceld::backend::gpu {

struct Unmapper {
  void operator()(void* pages) const { munmap(pages, size); }
  uint64_t size;
};
using Pages = std::unique_ptr<void, Unmapper>;

// `host` is a shared mapping, and not empty.
inline Result<Pages> MapAgain(const Memory& host) {
  const uint64_t size = RoundUp(host.size(), posix::PageBytes());
  void* again = mremap(reinterpret_cast<void*>(host.address()), 0, size, MREMAP_MAYMOVE);
  if (again == MAP_FAILED) return posix::ErrnoStatus("cannot map a host buffer for the GPU");
  return Pages(again, {size});
}

}  // namespace acceld::backend::gpu
