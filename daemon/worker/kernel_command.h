// A kernel command that has been checked, whether it came from a ring or a graph.
#pragma once

#include <absl/container/inlined_vector.h>

#include <optional>
#include <string>

#include "daemon/worker/bindings.h"
#include "proto/shm/command.h"

namespace acceld::worker {

// The kernel is loaded on the device, which can launch it so and can address its views. The
// arguments fit its signature, and the client may write those that it says are written.
struct KernelCommand {
  // None yet while something is being loaded or mapped. With `slots_open`, a view of one of a
  // graph's slots passes as address 0: the result is then only to be looked at.
  static Result<std::optional<KernelCommand>> Check(shm::WireSpan wire, DeviceIndex device,
                                                    Bindings& bindings, bool slots_open = false);

  backend::Launch launch;
  const std::string* title;  // It lasts as long as the module.
  // The module, and then the buffers. Borrowed from the table, as a Command's are.
  absl::InlinedVector<const BindingPtr*, 8> used;
};

}  // namespace acceld::worker
