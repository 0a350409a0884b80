#include "backends/gpu/device.h"

#include <cstring>
#include <typeinfo>

#include "proto/base/shape.h"
#include "proto/posix/memory.h"

namespace acceld::backend::gpu {
namespace {

// Memory that needs nothing undone when its user lets go of it.
class Alias final : public Memory {
 public:
  explicit Alias(const Memory& memory)
      : Memory(memory.address(), memory.size(), memory.writable()) {}

  bool on_host() const override { return false; }
};

// Part of another process's plain allocation.
class Borrowed final : public Memory {
 public:
  Borrowed(const Context& context, Address base, uint64_t offset, uint64_t size)
      : Memory(base + offset, size, /*writable=*/true), context_(context), base_(base) {}
  Borrowed(const Borrowed&) = delete;
  ~Borrowed() override { context_.CloseShared(base_).Ignore(); }

  bool on_host() const override { return false; }

 private:
  const Context& context_;
  Address base_;
};

bool OfOneVendor(const Context& a, const Context& b) { return typeid(a) == typeid(b); }

}  // namespace

Result<posix::Fd> Device::Allocate(uint64_t size) {
  // Drivers have no empty allocations, and Import never looks at this descriptor.
  if (size == 0) return posix::CreateSharedMemory("acceld-empty", 0);
  if (!RangeFits(size, context_->granularity(), UINT64_MAX)) {
    return Fail(Code::kResourceExhausted, "no GPU holds ", FormatSize(size));
  }
  const Allocation allocation = TRY(Allocation::Create(*context_, size));
  TRY(Zero(allocation, size));
  return allocation.Export();
}

Result<std::unique_ptr<Memory>> Device::Import(int fd, uint64_t size, bool writable) {
  if (!RangeFits(size, context_->granularity(), UINT64_MAX)) {
    return Fail(Code::kInvalidArgument, "no GPU holds ", FormatSize(size));
  }
  return TRY(DeviceMemory::Import(*context_, fd, size, writable));
}

Result<std::unique_ptr<Memory>> Device::ImportNative(std::span<const std::byte> handle,
                                                     uint64_t offset, uint64_t size) {
  IpcHandle name{};
  if (handle.size() != name.size()) {
    return Fail(Code::kInvalidArgument, "the driver's handles have ", name.size(), " bytes");
  }
  std::memcpy(name.data(), handle.data(), name.size());
  const Address base = TRY(context_->OpenShared(name));
  auto memory = std::make_unique<Borrowed>(*context_, base, offset, size);
  const Extent extent = TRY(context_->ExtentOf(base));
  TRY(CheckRange(offset, size, extent.size - (base - extent.base))
          .In("the allocation ends sooner"));
  return memory;
}

Result<std::unique_ptr<Memory>> Device::Attach(const Memory& foreign) {
  if (foreign.size() == 0) return std::make_unique<Alias>(foreign);
  if (foreign.on_host()) return pins_.Pin(context_, foreign);
  const auto* memory = dynamic_cast<const DeviceMemory*>(&foreign);
  if (memory == nullptr || !OfOneVendor(*context_, memory->context())) {
    return Fail(Code::kUnimplemented,
                "a GPU can address only what its own driver shares by descriptor");
  }
  if (!TRY(context_->Reaches(memory->context()))) {
    return Fail(Code::kUnimplemented, context_->uuid(), " has no peer access to ",
                memory->context().uuid());
  }
  TRY(memory->OpenTo(*context_));
  return std::make_unique<Alias>(foreign);
}

Result<std::unique_ptr<Stream>> Device::CreateStream() {
  return MakeBatchStream(TRY(OpenStream()));
}

// The padding too, since whoever holds the descriptor can read it.
Status Device::Zero(const Allocation& allocation, uint64_t size) {
  const auto memory = TRY(DeviceMemory::Map(*context_, allocation, size, /*writable=*/true));
  const auto stream = TRY(OpenStream());
  TRY(stream->Fill(memory->address(), memory->extent(), 0));
  TRY(stream->Mark());
  while (TRY(stream->Reached()) == 0) stream->Await(1);
  return {};
}

}  // namespace acceld::backend::gpu
