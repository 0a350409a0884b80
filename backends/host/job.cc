#include "backends/host/job.h"

#include <algorithm>

namespace acceld::backend::host {
namespace {

constexpr uint64_t kLineBytes = 64;

// However short a block is, it costs its share of a cache line.
uint64_t TrafficPerBlock(const Shape& shape) {
  return std::max(shape.block, std::min(std::max(shape.dst_stride, shape.src_stride), kLineBytes));
}

}  // namespace

Job::Job(Address dst, Address src, const Shape& shape)
    : dst_(reinterpret_cast<uint8_t*>(dst)),
      src_(reinterpret_cast<const uint8_t*>(src)),
      shape_(shape) {
  const uint64_t traffic = TrafficPerBlock(shape);
  if (shape.count * traffic >= kStreamingBytes) stores_ = Stores::kStreaming;
  if (shape.block > kChunkBytes) {
    chunks_per_block_ = DivideUp(shape.block, kChunkBytes);
    chunks_ = shape.count * chunks_per_block_;
  } else if (!shape.empty()) {
    blocks_per_chunk_ = kChunkBytes / traffic;
    chunks_ = DivideUp(shape.count, blocks_per_chunk_);
  }
}

Job Job::Copy(const Transfer& transfer) {
  const Shape& shape = transfer.shape;
  const bool contiguous =
      shape.count == 1 || (shape.dst_stride == shape.block && shape.src_stride == shape.block);
  return {transfer.dst, transfer.src, contiguous ? Shape::Contiguous(shape.bytes()) : shape};
}

Job Job::Fill(Address dst, uint64_t size, uint8_t value) {
  Job job(dst, 0, Shape::Contiguous(size));
  job.value_ = value;
  return job;
}

uint64_t Job::traffic() const { return shape_.count * TrafficPerBlock(shape_); }

uint64_t Job::Run(uint64_t chunk) const {
  const uint64_t first = chunk / chunks_per_block_ * blocks_per_chunk_;
  const uint64_t offset = chunk % chunks_per_block_ * kChunkBytes;
  Shape part = shape_;
  part.count = std::min(blocks_per_chunk_, shape_.count - first);
  part.block = std::min(kChunkBytes, shape_.block - offset);
  uint8_t* dst = dst_ + first * shape_.dst_stride + offset;
  if (src_ == nullptr) {
    FillBytes(dst, part.block, value_, stores_);
  } else {
    CopyBlocks(dst, src_ + first * shape_.src_stride + offset, part, stores_);
  }
  return part.count * TrafficPerBlock(part);
}

}  // namespace acceld::backend::host
