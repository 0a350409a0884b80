// Reading and writing memory that this process has not mapped, with no vendor library: through a
// host buffer and a queue of its own, in two halves so that the caller's and the device's copies
// overlap.
#pragma once

#include <memory>

#include "clientlib/src/buffer.h"

namespace acceld::client {

class Stager {
 public:
  // Both block until the bytes have arrived.
  static Status Write(Buffer& buffer, uint64_t offset, const void* data, size_t size);
  static Status Read(Buffer& buffer, uint64_t offset, void* data, size_t size);

  Stager(Client& client, std::shared_ptr<Queue> queue)
      : client_(client), queue_(std::move(queue)) {}
  ~Stager();

  // For whoever stages without blocking. The buffer is a power of two long, and only grows.
  Status MakeRoom(size_t size);
  const std::shared_ptr<acceld_buffer>& staging() const { return staging_; }
  Queue& queue() const { return *queue_; }

  static shm::WireCommand Copy(const Buffer& dst, uint64_t to, const Buffer& src, uint64_t from,
                               uint64_t size) {
    return {shm::Op::kCopy, {dst.handle(), src.handle(), to, from, Shape::Contiguous(size)}};
  }

 private:
  template <typename Job>
  static Status Run(Buffer& buffer, size_t size, const Job& job);

  uint64_t half() const { return staging_->size() / 2; }
  Status CopyIn(Buffer& buffer, uint64_t offset, const std::byte* data, size_t size);
  Status CopyOut(Buffer& buffer, uint64_t offset, std::byte* data, size_t size);

  Client& client_;
  std::shared_ptr<Queue> queue_;
  std::shared_ptr<acceld_buffer> staging_;
};

}  // namespace acceld::client
