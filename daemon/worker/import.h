// A buffer's memory in this worker: mapped once, however many clients and handles use it.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "backends/backend.h"
#include "daemon/worker/context.h"
#include "daemon/worker/plan.h"

namespace acceld::worker {

class Import : public std::enable_shared_from_this<Import> {
 public:
  using MemoryPtr = std::unique_ptr<backend::Memory>;
  // Blocks.
  using Mapper = absl::AnyInvocable<Result<MemoryPtr>(backend::Device&)>;

  // Both return at once; mapped() tells when the memory is there.
  static std::shared_ptr<Import> Open(Context& context, DeviceIndex device, uint64_t size,
                                      bool frozen, Mapper mapper);
  // Host memory that is no buffer. An accelerator's comes from its driver, and only the CPU shares
  // it.
  static std::shared_ptr<Import> Scratch(Context& context, DeviceIndex device, uint64_t size);

  // Stands for a buffer that this worker may not have. It has no address, and `fetcher` has a copy
  // out of it done elsewhere.
  using Fetcher = absl::AnyInvocable<void(Handle dst, const Piece& whole,
                                          absl::AnyInvocable<void(Status)> done)>;
  static std::shared_ptr<Import> Withheld(Context& context, DeviceIndex device, uint64_t size,
                                          Fetcher fetcher);

  Import(Context& context, DeviceIndex device, uint64_t size, bool frozen);
  // Unmaps off the ring thread.
  ~Import();

  bool mapped() const { return memory_ != nullptr || fetcher_; }
  // Why it never will be, if so.
  const Status& failure() const { return failure_; }

  // Tells it from every other import in this worker, past ones too. Never 0.
  uint64_t serial() const { return serial_; }
  DeviceIndex device() const { return device_; }
  bool on_host() const { return on_host_; }
  uint64_t size() const { return size_; }
  bool frozen() const { return frozen_; }

  // For its own device, or any host device if it is on one. Needs mapped().
  backend::Address address() const { return memory_->address(); }

  // Its address for any device: none yet while that is being arranged, or why there is none.
  Result<std::optional<backend::Address>> AddressOn(DeviceIndex device);

  // Empty unless it is withheld.
  Fetcher& fetcher() { return fetcher_; }

  // Refuses later writes. Holds `latch` until no writable mapping is being made.
  void Freeze(Latch latch);

  // Holds `latch` until the memory has been unmapped.
  void HoldUntilUnmapped(Latch latch) { unmapped_.push_back(std::move(latch)); }

 private:
  Context& context_;
  uint64_t serial_;
  DeviceIndex device_;
  bool on_host_;
  uint64_t size_;
  bool frozen_;
  MemoryPtr memory_;
  Fetcher fetcher_;
  Status failure_;
  std::map<DeviceIndex, Pending<MemoryPtr>> attachments_;
  std::vector<Latch> mapped_;
  std::vector<Latch> unmapped_;
};

}  // namespace acceld::worker
