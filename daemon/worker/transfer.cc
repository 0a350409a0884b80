#include "daemon/worker/transfer.h"

namespace acceld::worker {
namespace {

// Of a move within a host buffer: short enough to stay in the core's cache, and to hold up nobody.
constexpr uint64_t kHostPieceBytes = 128 * kKiB;

}  // namespace

Result<uint64_t> Transfer::Issue(Workplace& at) {
  if (!plan_.needs_scratch()) {
    const Result<std::optional<Route>> route = FindRoute(at);
    if (route.ok()) return *route ? IssueDirect(at, **route) : uint64_t{0};
  }
  const bool on_host = dst().on_host() && src().on_host();
  return on_host && plan_.contiguous() ? MoveOnHost(at) : IssueThroughScratch(at);
}

void Transfer::Suspend() {
  if (own_dst_) return;
  own_dst_ = *std::exchange(dst_, &own_dst_);
  own_src_ = *std::exchange(src_, &own_src_);
}

// An accelerator does any copy that touches its memory: the queue's own, if it has the choice.
Result<std::optional<Transfer::Route>> Transfer::FindRoute(const Workplace& at) const {
  if (dst().on_host() && src().on_host()) {
    const bool own = at.context.devices.is_host(at.device);
    return Route{own ? at.device : at.context.devices.first_host(), dst().address(),
                 src().address()};
  }
  const bool by_source = dst().on_host() || (!src().on_host() && src().device() == at.device);
  const DeviceIndex device = by_source ? src().device() : dst().device();
  const std::optional<backend::Address> to = TRY(dst().AddressOn(device));
  const std::optional<backend::Address> from = TRY(src().AddressOn(device));
  if (!to || !from) return std::nullopt;
  return Route{device, *to, *from};
}

Result<uint64_t> Transfer::IssueDirect(Workplace& at, const Route& route) {
  const Lane* lane = TRY(at.pipeline.Enter(route.device));
  if (lane == nullptr) return uint64_t{0};
  const Piece piece = plan_.Next(lane->piece_bytes);
  const backend::Address to = route.dst + piece.dst_offset;
  // Counted first: a call that fails may have started a part of the work.
  const uint64_t bytes = Account(at, piece.shape.bytes(), true);
  TRY(is_fill_ ? lane->stream->Fill(to, bytes, byte_)
               : lane->stream->Copy({to, route.src + piece.src_offset, piece.shape}));
  return bytes;
}

// The CPU needs no scratch memory to move a range onto itself.
uint64_t Transfer::MoveOnHost(Workplace& at) {
  if (!at.pipeline.drained()) return 0;
  const Piece piece = plan_.Next(kHostPieceBytes);
  auto* base = reinterpret_cast<std::byte*>(dst().address());
  std::memmove(base + piece.dst_offset, base + piece.src_offset, piece.shape.block);
  at.context.counters[Raw(dst().device())].copied_bytes.Add(piece.shape.block);
  return piece.shape.block;
}

// The source's device packs a piece into scratch memory, and then the destination's unpacks it.
Result<uint64_t> Transfer::IssueThroughScratch(Workplace& at) {
  if (!at.scratch) at.scratch = Import::Scratch(at.context, limits::kScratchBytes);
  TRY(at.scratch->failure());
  if (!at.scratch->mapped()) return uint64_t{0};
  const Import& side = in_scratch_ ? dst() : src();
  const std::optional<backend::Address> scratch = TRY(at.scratch->AddressOn(side.device()));
  const Lane* lane = scratch ? TRY(at.pipeline.Enter(side.device())) : nullptr;
  if (lane == nullptr) return uint64_t{0};

  const bool arriving = in_scratch_.has_value();
  const bool on_host = dst().on_host() && src().on_host();
  const Piece piece =
      arriving ? *in_scratch_ : plan_.Next(on_host ? kHostPieceBytes : limits::kScratchBytes);
  in_scratch_ = arriving ? std::nullopt : std::optional(piece);

  Shape shape = piece.shape;
  (arriving ? shape.src_stride : shape.dst_stride) = shape.block;
  const uint64_t bytes = Account(at, shape.bytes(), arriving);
  TRY(arriving ? lane->stream->Copy({side.address() + piece.dst_offset, *scratch, shape})
               : lane->stream->Copy({*scratch, side.address() + piece.src_offset, shape}));
  return bytes;
}

uint64_t Transfer::Account(Workplace& at, uint64_t bytes, bool arrived) const {
  at.pipeline.Issued(bytes);
  at.pipeline.Hold(*dst_);
  at.pipeline.Hold(*src_);
  DeviceCounters& counters = at.context.counters[Raw(dst().device())];
  if (arrived) (is_fill_ ? counters.filled_bytes : counters.copied_bytes).Add(bytes);
  return bytes;
}

}  // namespace acceld::worker
