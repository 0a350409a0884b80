#include "backends/gpu/device.h"

#include <cstring>
#include <typeinfo>

#include "backends/gpu/errors.h"
#include "proto/base/shape.h"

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

Result<posix::Fd> Device::AllocateZeroed(uint64_t size) {
  if (!RangeFits(size, context_->granularity(), UINT64_MAX)) {
    return Fail(Code::kResourceExhausted, "no GPU holds ", FormatSize(size));
  }
  const Allocation allocation = TRY(Allocation::Create(*context_, size));
  const auto memory = TRY(DeviceMemory::Map(*context_, allocation, size, /*writable=*/true));
  TRY(Zero(*TRY(OpenStream()), memory->address(), memory->extent()));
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
  constexpr std::string_view kStale = "the handle is not of live memory of this GPU";
  IpcHandle name{};
  if (handle.size() != name.size()) {
    return Fail(Code::kInvalidArgument, "the driver's handles have ", name.size(), " bytes");
  }
  std::memcpy(name.data(), handle.data(), name.size());
  const Address base = TRY(BlameClient(*context_, context_->OpenShared(name), kStale));
  auto memory = std::make_unique<Borrowed>(*context_, base, offset, size);
  const Extent extent = TRY(BlameClient(*context_, context_->ExtentOf(base), kStale));
  TRY(CheckRange(offset, size, extent.size - (base - extent.base))
          .In("the allocation ends sooner"));
  return memory;
}

Result<std::unique_ptr<Memory>> Device::Attach(const Memory& foreign) {
  if (foreign.size() == 0) return std::make_unique<Alias>(foreign);
  if (foreign.on_host()) return AttachHost(foreign);
  const auto* memory = dynamic_cast<const DeviceMemory*>(&foreign);
  if (memory == nullptr || !OfOneVendor(*context_, memory->context())) {
    return Fail(Code::kUnimplemented,
                "a GPU can address only what its own driver shares by descriptor");
  }
  if (!TRY(context_->Reaches(memory->context()))) {
    return Fail(Code::kUnimplemented, context_->uuid(), " has no peer access to ",
                memory->context().uuid());
  }
  return AttachPeer(*memory);
}

Result<std::unique_ptr<Memory>> Device::AttachPeer(const DeviceMemory& memory) {
  TRY(memory.OpenTo(*context_));
  return std::make_unique<Alias>(memory);
}

}  // namespace acceld::backend::gpu
