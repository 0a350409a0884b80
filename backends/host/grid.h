// One launch of a kernel, as numbered blocks that any threads may run in any order.
#pragma once

#include <acceld/kernel.h>

#include <cstdint>
#include <vector>

#include "backends/host/module.h"
#include "backends/host/running.h"

namespace acceld::backend::host {

class Grid {
 public:
  explicit Grid(Launch launch);

  const HostKernel& kernel() const { return *kernel_; }
  uint64_t blocks() const { return uint64_t{first_.grid.x} * first_.grid.y * first_.grid.z; }

  // A kernel that throws ends the process, as one that faults does.
  void Run(uint64_t first, uint64_t count) const noexcept {
    running_internal::name = name_;
    if (first == 0 && count == 1 && first_.shared_bytes == 0) {
      function_(&first_, pointers_.data());
    } else {
      RunEach(first, count);
    }
    running_internal::name = nullptr;
  }

 private:
  void RunEach(uint64_t first, uint64_t count) const;

  decltype(acceld_host_kernel::run) function_;
  const char* name_;
  std::vector<void*> pointers_;  // Into arguments_.
  acceld_block first_;
  const HostKernel* kernel_;
  Arguments arguments_;
};

}  // namespace acceld::backend::host
