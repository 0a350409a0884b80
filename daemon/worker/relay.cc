#include "daemon/worker/relay.h"

#include <cstring>

namespace acceld::worker {

// Packing may run ahead of unpacking even within one buffer: by the plan's order, no piece writes
// what a later one reads.
Result<uint64_t> Relay::Issue(Workplace& at, Plan& plan) {
  if (!TRY(Arrange(at))) return uint64_t{0};
  if (one_device()) return empty() ? Pack(at.pipeline, plan) : Unpack(at);
  if (!empty() && at.packer.retired() >= slices_[unpacked_ % kSlices].packed_at) {
    if (const uint64_t bytes = TRY(Unpack(at)); bytes > 0) return bytes;
  }
  // The first piece follows the queue's earlier work, and any other what was in its slice.
  const uint64_t after =
      packed_ == 0 ? at.pipeline.issued() : slices_[packed_ % kSlices].unpacked_at;
  if (plan.done() || packed_ - unpacked_ == kSlices || at.pipeline.retired() < after) {
    return uint64_t{0};
  }
  return Pack(at.packer, plan);
}

Result<bool> Relay::Arrange(Workplace& at) {
  if (into_ && out_of_) return true;
  if (!lease_) lease_ = at.context.scratch.Take(at.context);
  if (!lease_) return false;
  const Import& dst = *dst_->buffer;
  const Import& src = *src_->buffer;
  // The CPU can use whichever memory the other side does.
  into_ = TRY(lease_->scratch->WindowOf((src.on_host() ? dst : src).device()));
  out_of_ = TRY(lease_->scratch->WindowOf((dst.on_host() ? src : dst).device()));
  if (!into_ || !out_of_) return false;
  if (src.on_host()) into_->on_device = into_->on_cpu;
  if (dst.on_host()) out_of_->on_device = out_of_->on_cpu;
  return true;
}

Result<uint64_t> Relay::Pack(Pipeline& packer, Plan& plan) {
  const Import& src = *src_->buffer;
  const Lane* lane = TRY(packer.Enter(src.device()));
  if (lane == nullptr) return uint64_t{0};
  const uint64_t offset = SliceOffset(packed_);
  Slice& slice = slices_[packed_++ % kSlices];
  slice.piece = plan.Next(src.on_host() && dst_->buffer->on_host() ? kHostPieceBytes : kSliceBytes);
  Shape shape = slice.piece.shape;
  shape.dst_stride = shape.block;
  packer.Issue("copy to scratch", shape.bytes());
  packer.Hold(src_);
  packer.Hold(lease_->hold);
  slice.packed_at = packer.issued();
  TRY(lane->stream->Copy(
      {into_->on_device + offset, src.address() + slice.piece.src_offset, shape}));
  // A mark of its own tells when the other device can go on.
  if (!one_device()) packer.Advance();
  return shape.bytes();
}

Result<uint64_t> Relay::Unpack(Workplace& at) {
  const Import& dst = *dst_->buffer;
  const Lane* lane = TRY(at.pipeline.Enter(dst.device()));
  if (lane == nullptr) return uint64_t{0};
  const uint64_t offset = SliceOffset(unpacked_);
  Slice& slice = slices_[unpacked_++ % kSlices];
  Shape shape = slice.piece.shape;
  shape.src_stride = shape.block;
  if (into_->on_cpu != out_of_->on_cpu) {
    std::memcpy(reinterpret_cast<void*>(out_of_->on_cpu + offset),
                reinterpret_cast<const void*>(into_->on_cpu + offset), shape.bytes());
  }
  at.pipeline.Issue("copy from scratch", shape.bytes());
  at.pipeline.Hold(dst_);
  at.pipeline.Hold(lease_->hold);
  slice.unpacked_at = at.pipeline.issued();
  at.context.counters[dst.device()].Count(one_device() ? Path::kDirect : Path::kStaged,
                                          shape.bytes());
  TRY(lane->stream->Copy(
      {dst.address() + slice.piece.dst_offset, out_of_->on_device + offset, shape}));
  if (!one_device()) at.pipeline.Advance();
  return shape.bytes();
}

}  // namespace acceld::worker
