// A buffer in the client, and reaching its bytes: reading, writing and mapping.
#pragma once

#include <acceld/acceld.h>

#include <atomic>
#include <memory>
#include <string>

#include "backends/mapping.h"
#include "clientlib/src/client.h"

namespace acceld::client {

class Pool;

struct Mapping {
  std::shared_ptr<Hold> hold;
  // At most one of these two, where the hold's own mapping will not do.
  std::unique_ptr<backend::DeviceMapping> on_device;
  posix::Mapping late;
  std::byte* data = nullptr;
  uint64_t size = 0;
  bool writable = false;
};

// Safe across threads. Ranges have been checked by the caller. Graphs share it with the
// application, which keeps its handle but, as it only refers to its hold, not past Disconnect.
class Buffer : public std::enable_shared_from_this<Buffer> {
 public:
  Buffer(std::shared_ptr<Client> client, const Grant& grant);
  Buffer(const Buffer&) = delete;
  ~Buffer();

  // Completes construction, with the grant's descriptors.
  Status Open(const Grant& grant);

  Client& client() const { return *client_; }
  Connection& connection() const { return connection_; }
  Handle handle() const { return handle_; }
  BufferId id() const { return id_; }
  uint64_t size() const { return size_; }
  const std::string& device() const { return device_; }

  // It is another tenant's, which the worker that runs this client's kernels may not have.
  bool withheld() const { return withheld_; }

  // Reading and writing it are plain copies, with no staging.
  bool mapped() const { return mapped_; }

  // As far as this client's own calls have changed it. The worker has the last word.
  bool thought_writable() const { return writable_.load(std::memory_order_relaxed); }
  // Also sees that somebody else has published a host buffer.
  bool writable() const;

  // The pool whose memory this is, or null. A mapping may keep the buffer longer than its pool.
  Pool* pool() const { return pool_; }
  void set_pool(Pool* pool) {
    pool_ = pool;
    pooled_ = true;
  }

  Status Write(uint64_t offset, const void* data, size_t size);
  Status Read(uint64_t offset, void* data, size_t size);
  Result<Mapping> Map(uint64_t offset, uint64_t size, void* context);

  Status Export(uint32_t flags, acceld_token& token);
  Status Publish(const char* name, uint32_t flags, Duration timeout);

 private:
  Result<std::shared_ptr<Hold>> Lock() const;
  bool IsWritable(const Hold& hold) const;
  Status CheckShareable() const;

  std::shared_ptr<Client> client_;
  Connection& connection_;
  Handle handle_;
  BufferId id_;
  uint64_t size_;
  std::atomic<bool> writable_;
  bool withheld_;
  bool registered_;
  bool mapped_ = false;
  bool mapped_writable_ = false;
  bool pooled_ = false;
  Pool* pool_ = nullptr;
  std::string device_;
  std::weak_ptr<Hold> hold_;
};

Status ReadOnly();

}  // namespace acceld::client

struct acceld_buffer final : acceld::client::Buffer {
  using Buffer::Buffer;
  // The application's share. A pool's buffer, which its views lead to, has none.
  std::shared_ptr<acceld_buffer> self;
  // Of memory that the application has registered.
  acceld::client::PointerIndex::Listing listing;
};

namespace acceld::client {

Result<std::shared_ptr<acceld_buffer>> MakeBuffer(Client& client, const Grant& grant);
Result<std::shared_ptr<acceld_buffer>> Allocate(Client& client, const char* device, uint64_t size);

}  // namespace acceld::client
