// One copy or fill on its way into a pipeline: which device does it, and in which pieces.
#pragma once

#include <cstring>
#include <memory>
#include <optional>

#include "daemon/worker/command.h"
#include "daemon/worker/relay.h"
#include "daemon/worker/route.h"

namespace acceld::worker {

// Does a short, contiguous copy or fill of host memory here and now, as handing it to a stream
// would cost more than doing it. Returns false for any other command. All earlier work must be
// complete.
inline bool TransferAtOnce(const Command& command, WorkerCounters& counters) {
  constexpr uint64_t kLongest = 64 * kKiB;
  const auto [dst_offset, src_offset, shape] = command.whole();
  const Import* dst = command.target()->buffer.get();
  const Import* src = command.source()->buffer.get();
  if (dst == nullptr || !dst->on_host() || !src->on_host() || shape.count != 1 ||
      shape.block > kLongest) {
    return false;
  }
  auto* to = reinterpret_cast<void*>(dst->address() + dst_offset);
  if (command.op() == shm::Op::kFill) {
    std::memset(to, static_cast<uint8_t>(command.value()), shape.block);
    counters[dst->device()].Count(Path::kFill, shape.block);
  } else {
    std::memmove(to, reinterpret_cast<const void*>(src->address() + src_offset), shape.block);
    counters[dst->device()].Count(Path::kDirect, shape.block);
  }
  return true;
}

// Between turns it keeps its own hold on its buffers.
class Transfer {
 public:
  explicit Transfer(const Command& command)
      : is_fill_(command.op() == shm::Op::kFill),
        byte_(static_cast<uint8_t>(command.value())),
        dst_handle_(command.target_handle()),
        dst_(&command.target()),
        src_(&command.source()),
        plan_(command.whole(), !is_fill_ && (*dst_)->buffer == (*src_)->buffer) {}
  Transfer(const Transfer&) = delete;

  bool done() const { return plan_.done() && (!relay_ || relay_->empty()) && !fetched_; }

  bool Uses(const Import& buffer) const { return &dst() == &buffer || &src() == &buffer; }

  // Issues the next piece and returns its size, or returns 0 if something must come first.
  Result<uint64_t> Issue(Workplace& at);

  // Stops borrowing from the table of bindings, which may change before the next turn.
  void Suspend();

 private:
  Import& dst() const { return *(*dst_)->buffer; }
  Import& src() const { return *(*src_)->buffer; }

  Result<uint64_t> IssueDirect(Workplace& at, const Route& route);
  Result<uint64_t> Fetch(Workplace& at);
  uint64_t MoveOnHost(Workplace& at);

  bool is_fill_;
  uint8_t byte_;
  Handle dst_handle_;
  const BindingPtr* dst_;
  const BindingPtr* src_;
  Plan plan_;
  std::unique_ptr<Relay> relay_;
  std::shared_ptr<std::optional<Status>> fetched_;  // While another worker has been asked.
  BindingPtr own_dst_;
  BindingPtr own_src_;
};

}  // namespace acceld::worker
