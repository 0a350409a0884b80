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

 private:
  template <typename Job>
  static Status Run(Buffer& buffer, size_t size, const Job& job);

  Status MakeRoom(size_t size);
  uint64_t half() const { return staging_->size() / 2; }
  Status CopyIn(Buffer& buffer, uint64_t offset, const std::byte* data, size_t size);
  Status CopyOut(Buffer& buffer, uint64_t offset, std::byte* data, size_t size);

  Client& client_;
  std::shared_ptr<Queue> queue_;
  std::shared_ptr<acceld_buffer> staging_;
};

}  // namespace acceld::client
