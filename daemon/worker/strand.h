// Copies, fills and kernels, issued one after another: a queue's own, or one branch of a graph's.
#pragma once

#include <optional>
#include <vector>

#include "daemon/worker/transfer.h"

namespace acceld::worker {

// The calls that issue return what they cost, or 0 if something must come first. A command has been
// issued in full when one of them returns more than 0 and leaves the strand not busy().
class Strand {
 public:
  Strand(Context& context, Driver& driver, DeviceIndex device)
      : driver_(driver), at_(context, driver, device) {}

  Pipeline& pipeline() { return at_.pipeline; }

  // See Pipeline::set_label.
  void set_label(std::string_view label) {
    at_.pipeline.set_label(label);
    at_.packer.set_label(label);
  }

  // Whether a transfer has begun, and needs Continue.
  bool busy() const { return transfer_.has_value(); }
  bool drained() const { return at_.pipeline.drained() && at_.packer.drained(); }

  // Of a copy or a fill.
  Result<uint64_t> Begin(const Command& command) {
    if (at_.pipeline.drained() && !at_.context.tracing() &&
        TransferAtOnce(command, at_.context.counters)) {
      return kCommandCost + command.whole().shape.block;
    }
    return BeginTransfer(command);
  }
  Result<uint64_t> Continue();
  Result<uint64_t> Launch(shm::WireSpan kernel, Bindings& bindings);

  // Drops the rest of the transfer, if there is one.
  void Abandon();

  // Ends a turn: see Pipeline::Advance.
  uint64_t Advance() {
    if (transfer_) transfer_->Suspend();
    return at_.pipeline.Advance() + (at_.packer.drained() ? 0 : at_.packer.Advance());
  }

  void WakeOnProgress();

  // Holds `latch` until the work that has begun, and that uses the buffer, has ended.
  void HoldWhileUsing(const Import& buffer, const Latch& latch);

 private:
  Result<uint64_t> BeginTransfer(const Command& command);

  Driver& driver_;
  Workplace at_;
  std::optional<Transfer> transfer_;
  std::vector<Latch> until_issued_;
};

}  // namespace acceld::worker
