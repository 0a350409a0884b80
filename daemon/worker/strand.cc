#include "daemon/worker/strand.h"

#include "daemon/worker/kernel_command.h"

namespace acceld::worker {
namespace {

// However large it is, a piece holds the thread about this long: the rest is asynchronous.
constexpr uint64_t kGreatestPieceCost = 128 * kKiB;
// A driver takes microseconds over a launch.
constexpr uint64_t kKernelCost = 4 * kKiB;

}  // namespace

[[gnu::noinline]] Result<uint64_t> Strand::BeginTransfer(const Command& command) {
  transfer_.emplace(command);
  return Continue();
}

Result<uint64_t> Strand::Continue() {
  uint64_t bytes = 0;
  if (!transfer_->done()) {
    bytes = TRY(transfer_->Issue(at_));
    if (bytes == 0) return bytes;
  }
  if (transfer_->done()) Abandon();
  return kCommandCost + (at_.pipeline.on_host() ? std::min(bytes, kGreatestPieceCost) : 0);
}

void Strand::Abandon() {
  transfer_.reset();
  for (Latch& latch : until_issued_) at_.pipeline.HoldLatch(std::move(latch));
  until_issued_.clear();
}

Result<uint64_t> Strand::Launch(shm::WireSpan kernel, Bindings& bindings) {
  Pipeline& pipeline = at_.pipeline;
  const Lane* lane = TRY(pipeline.Enter(at_.device));
  if (lane == nullptr) return uint64_t{0};
  std::optional<KernelCommand> command = TRY(KernelCommand::Check(kernel, at_.device, bindings));
  if (!command) return uint64_t{0};
  // Under a limit each kernel is a batch of its own, whose time can be told.
  const bool timed = driver_.kernel_limit.has_value();
  uint64_t cost = kKernelCost + (timed ? pipeline.Advance() : 0);
  pipeline.IssueKernels(*command->title, 1);
  for (const BindingPtr* binding : command->used) pipeline.Hold(*binding);
  TRY(lane->stream->Run(std::move(command->launch)));
  if (timed) cost += pipeline.Advance();
  return cost;
}

void Strand::WakeOnProgress() {
  at_.pipeline.WakeOnProgress();
  at_.packer.WakeOnProgress();
}

void Strand::HoldWhileUsing(const Import& buffer, const Latch& latch) {
  if (transfer_ && transfer_->Uses(buffer)) {
    until_issued_.push_back(latch);
  } else if (at_.pipeline.Uses(buffer)) {
    at_.pipeline.HoldLatch(latch);
  }
}

}  // namespace acceld::worker
