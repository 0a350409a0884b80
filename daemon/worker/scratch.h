// Host memory that copies pass through: between devices that cannot reach each other, and within a
// buffer. A worker has a few areas, which its queues take in turn.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/worker/bindings.h"

namespace acceld::worker {

class Scratch {
 public:
  // limits::kScratchBytes of memory.
  struct Window {
    backend::Address on_device;
    backend::Address on_cpu;
  };

  explicit Scratch(Context& context) : context_(context) {}

  // None yet while it is being arranged. Two devices have the same memory, unless the driver of one
  // cannot pin what is not its own.
  Result<std::optional<Window>> WindowOf(DeviceIndex device);

 private:
  Result<Import*> MemoryOf(DeviceIndex device);

  Context& context_;
  std::map<DeviceIndex, std::shared_ptr<Import>> memory_;
};

class ScratchPool {
 public:
  struct Lease {
    Scratch* scratch;
    // The lease lasts as long as this, so work in flight can keep it.
    BindingPtr hold;
  };

  // None while all areas are taken. Stalled queues are woken when one comes back.
  std::optional<Lease> Take(Context& context);

 private:
  std::vector<std::unique_ptr<Scratch>> all_;
  std::vector<Scratch*> free_;
};

}  // namespace acceld::worker
