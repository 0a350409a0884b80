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
#include "daemon/broker/workers.h"

namespace acceld::broker {

// Who is on the other end, as the kernel says.
struct Peer {
  Tenant* tenant;
  pid_t pid;
  uid_t uid;
  bool admin;
};

class Client final : public Worker::User, public std::enable_shared_from_this<Client> {
 public:
  // `connection` is charged until the client and all that it held have gone.
  Client(ClientId id, Peer peer, Workers& workers, Latch connection)
      : id_(id), peer_(peer), workers_(workers), connection_(std::move(connection)) {}

  ClientId id() const { return id_; }
  Tenant& tenant() const { return *peer_.tenant; }
  pid_t pid() const { return peer_.pid; }
  uid_t uid() const { return peer_.uid; }
  bool admin() const { return peer_.admin; }
  bool greeted() const { return greeted_; }
  bool observer() const { return observer_; }
  bool ended() const { return ended_; }

  // Returns the client's end of its notice socket.
  Result<posix::Fd> Greet(const v1::HelloRequest& hello);

  // These two need Greet. A timeout of 0 is no limit.
  const WorkerKey& worker_key() const { return worker_key_; }
  Duration kernel_timeout() const { return kernel_timeout_; }
  uint64_t held_bytes() const { return held_bytes_; }

  // Gives the client a handle, and fills in what to tell it. Returns the descriptors for it.
  // `ownership` lasts as long as the handle.
  Result<Attachments> Add(Hold hold, v1::Object& description, Undo ownership = {});

  // Keeps a handle for a queue that `worker` is about to be asked for. `header` is its ring's.
  Result<Handle> AddQueue(const std::shared_ptr<Worker>& worker, posix::Mapping header,
                          Charge descriptors);
  // Says whether the worker has a queue or a program that it was asked for. If not, it is dropped.
  void Settle(Handle handle, bool made);

  // A module or an executable, which only its worker has.
  struct Program {
    v1::ToWorker::Build build;
    std::string context;  // Of its errors.
    uint64_t size;
    Charge bytes;
    SharedFd file;  // Until it is built.
    std::weak_ptr<Worker> worker{};
  };
  Result<Handle> AddProgram(const std::shared_ptr<Worker>& worker, Program program,
                            Charge descriptor);
  // Fails if its worker has gone.
  Result<Program*> FindProgram(Handle handle);
  // Makes the handle unusable until Settle.
  void Unsettle(Handle handle) { entries_.at(handle)->usable = false; }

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

  // Until the connection has gone.
  std::shared_ptr<Traces::Trace> trace;

  Result<Attachments> Resolve(Handle handle, v1::ToWorker::Binding& binding) override;
  Status Fetch(const v1::CopyOperands& copy,
               absl::AnyInvocable<void(const Status&)>& done) override;
  void OnWorkerGone(shm::Failure failure, const std::string& message) override;

 private:
  struct Queue {
    Charge of_client;
    Charge of_tenant;
    posix::Mapping header;
  };
  struct Entry {
    Charge of_client;
    Charge of_tenant;
    Charge descriptors;  // Those that the worker keeps for it, under the same limit as ours.
    Charge counted;
    std::optional<Hold> hold;
    std::optional<Queue> queue;
    std::optional<Program> program;
    Undo busy;  // The worker, while it has the queue or the program.
    Undo ownership;
    Undo listening;
    bool usable = true;  // Not while it is being opened or released.
    bool in_worker = false;
  };

  Result<std::pair<Handle, Entry*>> NewEntry();
  void UseWorker(const std::shared_ptr<Worker>& worker, Entry& entry);
  Result<Entry*> FindForWorker(Handle handle);
  bool IsWithheld(const Hold& hold) const;
  Charge CountBuffer(const Object& buffer, uint64_t size);
  void StopSignalling(const v1::ReleaseRequest& request);
  void Drop(Handle handle, const Latch& done);
  void End(bool orderly, Latch done);
  void FinishEnding(const Latch& done);
  void FailTimelines(shm::Failure failure);
  void Detach();

  ClientId id_;
  Peer peer_;
  Workers& workers_;
  Latch connection_;
  std::string program_;
  bool greeted_ = false;
  bool observer_ = false;
  bool ended_ = false;
  Notifier notifier_;

  Allowance handle_allowance_{"a client", "open handles", limits::kHandlesPerClient};
  Allowance queue_allowance_{"a client", "queues", limits::kQueuesPerClient};
  // Kept as they change, so that describing a client costs the same whatever it holds.
  absl::flat_hash_map<const Object*, uint32_t> buffer_handles_;
  uint64_t held_bytes_ = 0;
  uint64_t timelines_ = 0;
  absl::flat_hash_map<Handle, std::unique_ptr<Entry>> entries_;
  absl::flat_hash_set<Handle> kept_;  // Through an orderly end.
  uint32_t last_handle_ = 0;

  absl::flat_hash_map<const Wait*, std::unique_ptr<Wait>> waits_;

  WorkerKey worker_key_{};
  Duration kernel_timeout_{};
  Undo membership_;
  std::shared_ptr<Worker> worker_;  // From its first queue or program on.
  Undo attachment_;
  std::shared_ptr<Courier> courier_;
};

}  // namespace acceld::broker
