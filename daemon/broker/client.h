// One client in the broker: the handles that it holds, and how each of them ends.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <memory>
#include <optional>
#include <string>

#include "daemon/broker/notifier.h"
#include "daemon/broker/object.h"
#include "daemon/broker/responder.h"
#include "daemon/broker/worker.h"

namespace acceld::broker {

// Who is on the other end, as the kernel says.
struct Peer {
  Tenant* tenant;
  pid_t pid;
  bool admin;
};

class Client final : public Worker::User, public std::enable_shared_from_this<Client> {
 public:
  // `connection` is charged until the client and all that it held have gone.
  Client(ClientId id, Peer peer, Latch connection)
      : id_(id), peer_(peer), connection_(std::move(connection)) {}

  ClientId id() const { return id_; }
  Tenant& tenant() const { return *peer_.tenant; }
  bool admin() const { return peer_.admin; }
  bool greeted() const { return greeted_; }
  bool observer() const { return observer_; }
  bool ended() const { return ended_; }

  // Returns the client's end of its notice socket.
  Result<posix::Fd> Greet(const v1::HelloRequest& hello);

  // Gives the client a handle, and fills in what to tell it. Returns the descriptors for it.
  Result<Attachments> Add(Hold hold, v1::Object& description);

  // Keeps a handle for a queue that `worker` is about to be asked for. `header` is its ring's.
  Result<Handle> AddQueue(const std::shared_ptr<Worker>& worker, posix::Mapping header,
                          Charge descriptors);
  // Says whether the worker has it.
  void SettleQueue(Handle handle, bool opened);

  // A buffer or timeline that the client has not released.
  Result<const Hold*> Find(Handle handle) const;

  Status CheckHeld(Handle handle) const;
  // Needs CheckHeld. Holds `done` until the memory is back, unless there are fences to wait for.
  void Release(const v1::ReleaseRequest& request, Latch done);

  // A request that waits for an event. It is cancelled when the client ends.
  struct Wait {
    Responder respond;
    Undo event{};
    Undo timer{};
  };
  Wait& StartWait(Responder respond);
  // Replies with `status`, unless that is OK because the reply has been sent.
  void EndWait(Wait& wait, const Status& status);

  // The orderly end. Holds `done` until all but `keep` has been released.
  void Goodbye(const v1::GoodbyeRequest& request, Latch done);
  // The connection has gone, after Goodbye or not.
  void Disconnect();

  v1::Client Describe() const;

  Result<Attachments> Resolve(Handle handle, v1::ToWorker::Binding& binding) override;
  void OnWorkerGone(shm::Failure failure) override;

 private:
  struct Queue {
    Charge of_client;
    Charge of_tenant;
    Undo busy;
    posix::Mapping header;
  };
  struct Entry {
    Charge of_client;
    Charge of_tenant;
    Charge descriptors;  // Those that the worker keeps for it, under the same limit as ours.
    Charge counted;
    std::optional<Hold> hold;
    std::optional<Queue> queue;
    Undo listening;
    bool usable = true;  // Not while it is being opened or released.
    bool in_worker = false;
  };

  Result<std::pair<Handle, Entry*>> NewEntry();
  Charge CountBuffer(const Object& buffer, uint64_t size);
  void StopSignalling(const v1::ReleaseRequest& request);
  void Drop(Handle handle, const Latch& done);
  void End(bool orderly, Latch done);
  void FinishEnding(const Latch& done);
  void FailTimelines(shm::Failure failure);
  void Detach();

  ClientId id_;
  Peer peer_;
  Latch connection_;
  std::string program_;
  bool greeted_ = false;
  bool observer_ = false;
  bool ended_ = false;
  Notifier notifier_;

  Allowance handle_allowance_{"a client", "open buffers, timelines and queues",
                              limits::kHandlesPerClient};
  Allowance queue_allowance_{"a client", "queues", limits::kQueuesPerClient};
  // Kept as they change, so that describing a client costs the same whatever it holds.
  absl::flat_hash_map<const Object*, uint32_t> buffer_handles_;
  uint64_t held_bytes_ = 0;
  uint64_t timelines_ = 0;
  absl::flat_hash_map<Handle, std::unique_ptr<Entry>> entries_;
  absl::flat_hash_set<Handle> kept_;  // Through an orderly end.
  uint32_t last_handle_ = 0;

  absl::flat_hash_map<const Wait*, std::unique_ptr<Wait>> waits_;

  std::shared_ptr<Worker> worker_;  // From its first queue on.
  Undo attachment_;
};

}  // namespace acceld::broker
