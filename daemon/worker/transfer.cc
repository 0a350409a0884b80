#include "daemon/worker/transfer.h"

namespace acceld::worker {

Result<uint64_t> Transfer::Issue(Workplace& at) {
  if (relay_) return relay_->Issue(at, plan_);
  if (src().fetcher()) return Fetch(at);
  if (!plan_.needs_scratch()) {
    const Result<std::optional<Route>> route =
        FindRoute(at.context.devices, at.device, dst(), src());
    if (route.ok()) return *route ? IssueDirect(at, **route) : uint64_t{0};
  }
  // Only work that goes through a stream shows in a trace.
  if (dst().on_host() && src().on_host() && plan_.contiguous() && !at.context.tracing())
    return MoveOnHost(at);
  relay_ = std::make_unique<Relay>(*dst_, *src_);
  return relay_->Issue(at, plan_);
}

void Transfer::Suspend() {
  if (own_dst_) return;
  own_dst_ = *std::exchange(dst_, &own_dst_);
  own_src_ = *std::exchange(src_, &own_src_);
}

Result<uint64_t> Transfer::IssueDirect(Workplace& at, const Route& route) {
  const Lane* lane = TRY(at.pipeline.Enter(route.device));
  if (lane == nullptr) return uint64_t{0};
  const Piece piece = plan_.Next(lane->piece_bytes);
  const backend::Address to = route.dst + piece.dst_offset;
  const uint64_t bytes = piece.shape.bytes();
  // Counted first: a call that fails may have started a part of the work.
  at.pipeline.Issue(is_fill_ ? "fill" : "copy", bytes);
  at.pipeline.Hold(*dst_);
  at.pipeline.Hold(*src_);
  at.context.counters[dst().device()].Count(is_fill_ ? Path::kFill : PathOf(dst(), src()), bytes);
  TRY(is_fill_ ? lane->stream->Fill(to, bytes, byte_)
               : lane->stream->Copy({to, route.src + piece.src_offset, piece.shape}));
  return bytes;
}

Result<uint64_t> Transfer::Fetch(Workplace& at) {
  if (!at.pipeline.drained()) return uint64_t{0};
  if (!fetched_) {
    fetched_ = std::make_shared<std::optional<Status>>();
    src().fetcher()(dst_handle_, plan_.Next(UINT64_MAX),
                    [outcome = fetched_](Status status) { *outcome = std::move(status); });
  }
  if (!fetched_->has_value()) return uint64_t{0};
  TRY(**std::exchange(fetched_, nullptr));
  return uint64_t{1};
}

// The CPU needs no scratch memory to move a range onto itself.
uint64_t Transfer::MoveOnHost(Workplace& at) {
  if (!at.pipeline.drained()) return 0;
  const Piece piece = plan_.Next(kHostPieceBytes);
  auto* base = reinterpret_cast<std::byte*>(dst().address());
  std::memmove(base + piece.dst_offset, base + piece.src_offset, piece.shape.block);
  at.context.counters[dst().device()].Count(Path::kDirect, piece.shape.block);
  return piece.shape.block;
}

}  // namespace acceld::worker
