// A Stream for any GPU driver. It turns every shape of copy into the few calls that drivers have,
// batches the small ones, and bounds the work in each call and in the driver, so that its caller
// never stalls.
#pragma once

#include <cstdint>
#include <memory>

#include "backends/backend.h"
#include "backends/batch.h"

namespace acceld::backend {

// A driver's own in-order stream. Threads and destruction are as for Stream.
class NativeStream {
 public:
  virtual ~NativeStream() = default;

  virtual Status Copy(Address dst, Address src, uint64_t size) = 0;

  // Two or more copies, in any order. Returns false if the driver has no such call, or refuses
  // them but can go on, and then all are made again singly.
  virtual Result<bool> CopyAll(const CopyBatch& /*batch*/) { return false; }

  // Two or more blocks, with neither stride below a block. Returns false as CopyAll does.
  virtual Result<bool> CopyPitched(const Transfer& transfer) = 0;

  virtual Status Fill(Address dst, uint64_t size, uint8_t value) = 0;

  // The launch, with its arguments, is gone once this returns.
  virtual Status Run(const Launch& launch) = 0;

  // Only for a device that builds graphs.
  virtual Status Replay(Graph& /*graph*/) { return Fail(Code::kUnimplemented, "no graphs"); }

  virtual Result<bool> IsHostMemory(Address address) = 0;

  // Places the next mark. They count from 1.
  virtual Status Mark() = 0;
  // The latest mark before which all work is complete, or 0.
  virtual Result<uint64_t> Reached() = 0;
  // Blocks until `mark` is reached or the stream has failed. Returns at once if it is not placed.
  virtual void Await(uint64_t mark) = 0;
};

// Work reaches `native` by the next Mark or in Poll, and those two report its failure. The first
// failure is final.
std::unique_ptr<Stream> MakeBatchStream(std::unique_ptr<NativeStream> native);

}  // namespace acceld::backend
