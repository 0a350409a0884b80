// What is the same for a GPU of any vendor: how buffers begin, and how work is cut and issued.
#pragma once

#include <memory>

#include "backends/backend.h"
#include "backends/batch_stream.h"

namespace acceld::backend::gpu {

class DeviceBase : public backend::Device {
 public:
  Result<posix::Fd> Allocate(uint64_t size) final;
  Result<std::unique_ptr<Stream>> CreateStream() final;

  // A few milliseconds over PCIe, beside which the gap between pieces is small.
  uint64_t piece_bytes() const final { return 64 * kMiB; }

 protected:
  // Waits until it is done. `stream` is new.
  static Status Zero(NativeStream& stream, Address address, uint64_t size);

  // A stream that waits for no other, so that the transfers of several overlap.
  virtual Result<std::unique_ptr<NativeStream>> OpenStream() = 0;

 private:
  // `size` is not 0. The padding is zeroed too, since whoever holds the descriptor can read it.
  virtual Result<posix::Fd> AllocateZeroed(uint64_t size) = 0;
};

}  // namespace acceld::backend::gpu
