#include "clientlib/src/buffer.h"

#include <cstring>

#include "backends/host/layout.h"
#include "backends/vendors.h"
#include "clientlib/src/stager.h"

namespace acceld::client {
namespace {

// From here on, one system call for a range's pages costs less than their faults would, and little
// beside the copy when they are there already.
constexpr uint64_t kPopulateFrom = kMiB;

}  // namespace

Status ReadOnly() {
  return Fail(Code::kPermissionDenied,
              "the buffer is read-only: it was published, or opened without the right to write");
}

Buffer::Buffer(std::shared_ptr<Client> client, const Grant& grant)
    : client_(std::move(client)),
      connection_(client_->connection()),
      handle_(grant.handle),
      id_(grant.buffer_id),
      size_(grant.size),
      writable_(grant.writable),
      withheld_(grant.withheld),
      registered_(grant.registered),
      device_(grant.device),
      hold_(client_->KeepBuffer(handle_)) {}

Buffer::~Buffer() { client_->DropBuffer(handle_); }

Status Buffer::Open(const Grant& grant) {
  // Registered memory is read and written through the worker, which knows when it has ended.
  if (grant.fds.empty() || registered_) return {};
  // Mapping at once costs little, and a client with thousands of buffers keeps no descriptor.
  const auto map = [&](bool writable) {
    return posix::Mapping::Create(grant.fds.front().get(), backend::host::FileBytes(size_),
                                  writable);
  };
  Result<posix::Mapping> memory = map(writable_);
  if (memory.status().code() == Code::kPermissionDenied && writable_.exchange(false)) {
    memory = map(false);  // It was published while the reply was on its way.
  }
  mapped_ = true;
  mapped_writable_ = writable_;
  TRY(Lock())->memory = TRY(std::move(memory));
  return {};
}

Result<std::shared_ptr<Hold>> Buffer::Lock() const {
  // Not in a forked child, which must never come to release it.
  std::shared_ptr<Hold> hold = connection_.forked() ? nullptr : hold_.lock();
  TRY(connection_.CheckUsable());
  return hold;
}

bool Buffer::IsWritable(const Hold& hold) const {
  if (!thought_writable() || hold.memory.data() == nullptr) return thought_writable();
  std::byte& frozen = hold.memory.data()[backend::host::FrozenFlagOffset(size_)];
  return std::atomic_ref(frozen).load(std::memory_order_relaxed) == std::byte{0};
}

bool Buffer::writable() const {
  const Result<std::shared_ptr<Hold>> hold = Lock();
  return hold.ok() && IsWritable(**hold);
}

Status Buffer::Write(uint64_t offset, const void* data, size_t size) {
  const std::shared_ptr<Hold> hold = TRY(Lock());
  if (!IsWritable(*hold)) return ReadOnly();
  if (size == 0) return {};
  if (hold->memory.data() == nullptr) return Stager::Write(*this, offset, data, size);
  if (size >= kPopulateFrom) hold->memory.Populate(offset, size);
  std::memmove(hold->memory.data() + offset, data, size);
  return {};
}

Status Buffer::Read(uint64_t offset, void* data, size_t size) {
  const std::shared_ptr<Hold> hold = TRY(Lock());
  if (size == 0) return {};
  if (hold->memory.data() == nullptr) {
    return Stager::Read(*this, offset, data, size);
  }
  std::memmove(data, hold->memory.data() + offset, size);
  return {};
}

Result<Mapping> Buffer::Map(uint64_t offset, uint64_t size, void* context) {
  Mapping mapping{.hold = TRY(Lock()), .size = size};
  mapping.data = mapping.hold->memory.data();
  mapping.writable = IsWritable(*mapping.hold);
  if (mapping.data == nullptr || mapping.writable != mapped_writable_) {
    const Backing backing = TRY(TRY(connection_.Ask())->Map(handle_));
    mapping.writable = backing.writable;
    if (backing.vendor == backend::kHost) {
      // It is registered, or has been sealed since it was opened.
      const uint64_t bytes = registered_ ? size_ : backend::host::FileBytes(size_);
      mapping.late = TRY(posix::Mapping::Create(backing.fd.get(), bytes, backing.writable));
      mapping.data = mapping.late.data();
    } else {
      mapping.on_device = TRY(backend::MapDeviceMemory(
          backing.vendor, backing.device_uuid, backing.fd.get(), size_, backing.writable, context));
      mapping.data = static_cast<std::byte*>(mapping.on_device->data());
    }
  }
  mapping.data += offset;
  return mapping;
}

Status Buffer::CheckShareable() const {
  if (!pooled_) return {};
  return Fail(Code::kFailedPrecondition,
              "a pool's memory is private: copy it to a buffer to export or publish it");
}

Status Buffer::Export(uint32_t flags, acceld_token& token) {
  TRY(CheckShareable());
  return TRY(connection_.Ask())->Export(handle_, flags, token);
}

Status Buffer::Publish(const char* name, uint32_t flags, Duration timeout) {
  TRY(CheckShareable());
  TRY(client_->AwaitWrites(id_, timeout).In("cannot publish before the buffer's queued writes"));
  TRY(TRY(connection_.Ask())->Publish(handle_, name, flags));
  if ((flags & ACCELD_WRITABLE) == 0) {
    writable_ = false;
    client_->CountFreeze();
  }
  return {};
}

Result<std::shared_ptr<acceld_buffer>> MakeBuffer(Client& client, const Grant& grant) {
  auto buffer = std::make_shared<acceld_buffer>(client.shared_from_this(), grant);
  TRY(buffer->Open(grant));
  return buffer;
}

Result<std::shared_ptr<acceld_buffer>> Allocate(Client& client, const char* device, uint64_t size) {
  return MakeBuffer(client, TRY(TRY(client.connection().Ask())->Allocate(device, size)));
}

}  // namespace acceld::client
