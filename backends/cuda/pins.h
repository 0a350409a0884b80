// Host memory that is page-locked for the GPUs. The driver registers a range only once in a
// process, so the devices share each registration.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "backends/backend.h"
#include "backends/gpu/context.h"

namespace acceld::backend::cuda {

// Safe from any thread. It outlives what it makes.
class Pins {
 public:
  // `host`, which is not empty, as the context's GPU addresses it.
  Result<std::unique_ptr<Memory>> Pin(const std::shared_ptr<const gpu::Context>& context,
                                      const Memory& host);

 private:
  class Pinned;

  struct Registration {
    std::shared_ptr<const gpu::Context> context;  // The registration would end with it.
    uint64_t users;  // 0 while the driver is being called, and others must wait for the outcome.
  };

  Status Acquire(const std::shared_ptr<const gpu::Context>& context, const Memory& host);
  void Release(void* host);

  // Never held during a driver call: unpinning may wait for a kernel that takes any time.
  std::mutex mutex_;
  std::condition_variable settled_;
  std::map<void*, Registration> registrations_;
};

}  // namespace acceld::backend::cuda
