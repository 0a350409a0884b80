// Host memory that is page-locked for the GPUs. The driver registers a range only once in a
// process, so the devices share each registration.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "backends/backend.h"
#include "backends/gpu/context.h"

namespace acceld::backend::gpu {

// Safe from any thread. It outlives what it makes.
class Pins {
 public:
  // `host`, which is not empty, as the context's GPU addresses it.
  Result<std::unique_ptr<Memory>> Pin(const std::shared_ptr<const Context>& context,
                                      const Memory& host);

 private:
  class Pinned;

  struct Registration {
    std::shared_ptr<const Context> context;  // The registration would end with it.
    uint64_t users;
  };

  Status Acquire(const std::shared_ptr<const Context>& context, const Memory& host);
  void Release(void* host);

  // Held during the driver's calls, or a range could be registered again before its release.
  std::mutex mutex_;
  std::map<void*, Registration> registrations_;
};

}  // namespace acceld::backend::gpu
