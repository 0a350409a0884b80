// A copy through scratch memory. The source's device packs each piece into a slice of it, and the
// destination's unpacks it, so on two devices the halves of different pieces overlap.
#pragma once

#include <array>
#include <optional>

#include "daemon/worker/pipeline.h"
#include "daemon/worker/plan.h"
#include "daemon/worker/scratch.h"

namespace acceld::worker {

// Of a move within a host buffer: short enough to stay in the core's cache, and to hold up nobody.
inline constexpr uint64_t kHostPieceBytes = 128 * kKiB;

// What a transfer is issued to.
struct Workplace {
  Workplace(Context& worker, Driver& driver, DeviceIndex own)
      : context(worker), device(own), pipeline(worker, driver), packer(worker, driver) {}

  Context& context;
  DeviceIndex device;  // Does the work, where there is a choice.
  Pipeline pipeline;
  // For first halves on another device. Its work ends before the pipeline's that follows from it.
  Pipeline packer;
};

class Relay {
 public:
  Relay(BindingPtr dst, BindingPtr src) : dst_(std::move(dst)), src_(std::move(src)) {}

  // Whether every piece taken from the plan has been issued in full.
  bool empty() const { return packed_ == unpacked_; }

  // Issues one half of a piece and returns its size, or returns 0 if something must come first.
  Result<uint64_t> Issue(Workplace& at, Plan& plan);

 private:
  static constexpr uint64_t kSlices = 4;
  static constexpr uint64_t kSliceBytes = limits::kScratchBytes / kSlices;

  struct Slice {
    Piece piece;
    uint64_t packed_at = 0;  // Pipeline::issued() after each half.
    uint64_t unpacked_at = 0;
  };

  // Then both halves go to one stream, whose order is all that they need.
  bool one_device() const { return dst_->buffer->device() == src_->buffer->device(); }
  uint64_t SliceOffset(uint64_t piece) const {
    return one_device() ? 0 : piece % kSlices * kSliceBytes;
  }

  Result<bool> Arrange(Workplace& at);
  Result<uint64_t> Pack(Pipeline& packer, Plan& plan);
  Result<uint64_t> Unpack(Workplace& at);

  const BindingPtr dst_;
  const BindingPtr src_;
  std::optional<ScratchPool::Lease> lease_;
  std::optional<Scratch::Window> into_;
  std::optional<Scratch::Window> out_of_;
  std::array<Slice, kSlices> slices_{};
  uint64_t packed_ = 0;
  uint64_t unpacked_ = 0;
};

}  // namespace acceld::worker
