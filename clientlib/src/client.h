// A client's handles: which it holds, and releasing each without overtaking queued commands.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "clientlib/src/devices.h"
#include "clientlib/src/interop/pointers.h"
#include "clientlib/src/queue.h"

namespace acceld::client {

class Client;
class Stager;

// A handle, released when this is destroyed.
class Hold {
 public:
  Hold(std::shared_ptr<Client> client, Handle handle)
      : client_(std::move(client)), handle_(handle) {}
  Hold(const Hold&) = delete;
  ~Hold();

  Client& client() const { return *client_; }
  Handle handle() const { return handle_; }

  // Of a host buffer that this client may map. It is unmapped before the release.
  posix::Mapping memory;

 private:
  std::shared_ptr<Client> client_;
  Handle handle_;
};

// Safe across threads. It and its holds keep each other alive until Disconnect.
class Client : public std::enable_shared_from_this<Client> {
 public:
  explicit Client(std::shared_ptr<Connection> connection);
  ~Client();

  Connection& connection() const { return *connection_; }

  PointerIndex& pointers() { return pointers_; }

  // The node's devices, which are asked for once.
  Result<std::shared_ptr<const DeviceList>> Devices();

  // How many buffers this client has made read-only, so that executables know when to look again.
  uint64_t freezes() const { return freezes_.load(); }
  void CountFreeze() { ++freezes_; }

  // The client keeps a buffer's hold, and the buffer only refers to it, so that Disconnect can give
  // the memory back while the application still has the buffer.
  std::shared_ptr<Hold> KeepBuffer(Handle handle);
  void DropBuffer(Handle handle);

  Result<std::shared_ptr<Queue>> OpenQueue(const char* device);
  void CloseQueue(const Queue& queue);

  // Waits for the commands submitted so far that write the buffer. Fails if one of them has.
  Status AwaitWrites(BufferId buffer, Duration timeout);

  void Release(Handle handle);
  // Keeps a timeline's handle, but only for waiting once the queued signals have run.
  void StopSignalling(Handle timeline);
  void Disconnect();

  // One that an earlier transfer has put back, or null.
  std::unique_ptr<Stager> TakeStager();
  void PutBack(std::unique_ptr<Stager> stager);

 private:
  struct QueueRecord {
    std::shared_ptr<Queue> queue;
    bool closed = false;  // It stays while it has commands that other handles must wait for.
  };

  std::shared_ptr<Connection> connection_;
  std::atomic<uint64_t> freezes_ = 0;
  std::mutex mutex_;
  std::shared_ptr<const DeviceList> devices_;
  // Null for a buffer that has been closed while it is still mapped.
  std::unordered_map<Handle, std::shared_ptr<Hold>> buffers_;
  std::vector<QueueRecord> queues_;
  // In queues that were closed before anybody saw them fail.
  std::unordered_map<BufferId, Status> lost_writes_;
  std::vector<Handle> kept_;  // Past Disconnect, in order.
  Shelf<std::unique_ptr<Stager>> stagers_;
  PointerIndex pointers_;
};

}  // namespace acceld::client
