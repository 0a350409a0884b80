// A graph's copy, fill, kernel or empty node as one piece of a device's work, where it can be that.
#pragma once

#include <optional>

#include "daemon/worker/bindings.h"
#include "proto/shm/command.h"

namespace acceld::worker {

inline bool NamesSlot(const shm::WireCommand& transfer) {
  return shm::SlotOf(transfer.operands.target) || shm::SlotOf(transfer.operands.source);
}

struct Lowered {
  // Checks the command. None yet while something is being loaded or mapped. With `slots_open`, a
  // command that names a slot is checked as far as it can be, and its addresses mean nothing.
  static Result<std::optional<Lowered>> From(shm::WireSpan wire, DeviceIndex wanted,
                                             const Devices& devices, Bindings& bindings,
                                             bool slots_open);

  DeviceIndex device;
  // Absent for a copy that must be staged, or cut into pieces because it overlaps itself.
  std::optional<backend::Work> work;

  // About how many bytes' worth of the device's time a copy or fill takes.
  uint64_t Traffic() const;

  // What it adds to the counters.
  struct Tally {
    DeviceIndex device{};
    Path path{};
    uint64_t bytes = 0;
  } tally{};
};

}  // namespace acceld::worker
