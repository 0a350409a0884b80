// A GPU as this process sees it, and a context on it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "backends/level_zero/driver.h"

namespace acceld::backend::ze {

struct Gpu {
  ze_driver_handle_t owner;
  ze_device_handle_t handle;
  int ordinal;
  std::string uuid;
  std::string name;
  uint32_t vendor;                      // The PCI id.
  uint64_t max_allocation;              // Without relaxed limits.
  std::vector<std::string> extensions;  // Its driver's.

  bool Has(std::string_view extension) const;
};

// Those of all drivers that ZE_AFFINITY_MASK lets this process see. Each tile of a card counts as a
// GPU, since memory that spans tiles is not behind one descriptor.
Result<std::vector<Gpu>> VisibleGpus(const Driver& driver);

// Whether `user` can address the memory of `owner`, another GPU.
Result<bool> CanAddress(const Driver& driver, const Gpu& user, const Gpu& owner);

// A GPU and a context that holds it.
class Context {
 public:
  // Borrows `theirs`, a client's ze_context_handle_t, or else makes a context for that GPU alone:
  // in one that holds several, Intel's driver maps system memory for only the first.
  //
  // Fails with kNotFound if this process cannot see the GPU, with kFailedPrecondition if its driver
  // is too old, and with kUnimplemented if it cannot share memory between processes.
  static Result<std::unique_ptr<const Context>> Open(const Driver& driver, std::string_view uuid,
                                                     void* theirs = nullptr);

  // Fails once the GPU is lost.
  Status CheckAlive() const { return ZE_CALL(driver_, zeDeviceGetStatus, device()); }

  const Driver& driver() const { return driver_; }
  const Gpu& gpu() const { return gpu_; }
  ze_device_handle_t device() const { return gpu_.handle; }
  ze_context_handle_t handle() const { return handle_.get(); }

 private:
  Context(const Driver& driver, Gpu gpu, Owned<ze_context_handle_t> handle)
      : driver_(driver), gpu_(std::move(gpu)), handle_(std::move(handle)) {}

  Driver driver_;
  Gpu gpu_;
  Owned<ze_context_handle_t> handle_;
};

}  // namespace acceld::backend::ze
