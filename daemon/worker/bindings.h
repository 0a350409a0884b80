// What one client's handles stand for. The worker asks the broker when a command first names one,
// so a client's calls never wait for it, and a new worker needs no state from the last.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>

#include "daemon/worker/import.h"
#include "proto/shm/timeline.h"

namespace acceld::worker {

class Executable;
class Module;

// Commands in flight share it, so what it stands for outlives them.
struct Binding {
  Binding() = default;
  Binding(const Binding&) = delete;
  ~Binding() {
    if (released && buffer.use_count() == 1) buffer->HoldUntilUnmapped(std::move(released));
  }

  // Held until the worker has let go.
  Latch released;

  bool ready() const { return buffer ? buffer->mapped() : timeline || module || executable; }

  // Of a buffer.
  bool writable() const { return may_write && !buffer->frozen(); }

  // At most one of these is set, and none until the broker has answered.
  Status refusal;
  std::shared_ptr<Import> buffer;
  std::optional<shm::Timeline> timeline;
  std::shared_ptr<Module> module;
  std::shared_ptr<Executable> executable;

  bool may_write = false;
  Undo doorbell_watch;  // From the first time that a queue sleeps on the timeline.
};

using BindingPtr = std::shared_ptr<Binding>;

class Bindings {
 public:
  explicit Bindings(absl::AnyInvocable<void(Handle)> ask) : ask_(std::move(ask)) {}

  // Null unless the binding is ready for use. The pointer lasts until the table changes.
  const BindingPtr* FindReady(Handle handle) const {
    const auto found = table_.find(handle);
    if (found == table_.end()) [[unlikely]]
      return nullptr;
    return found->second->ready() ? &found->second : nullptr;
  }

  // The same, preparing one that is not.
  Result<const BindingPtr*> Find(Handle handle) {
    const BindingPtr* binding = FindReady(handle);
    if (binding == nullptr) TRY(Prepare(handle));
    return binding;
  }

  // For a module or an executable, which the worker has made itself.
  Binding& Add(Handle handle) { return *(table_[handle] = std::make_shared<Binding>()); }

  // Asks the broker, unless that has been done. Fails if the binding will never be ready.
  Status Prepare(Handle handle);

  // The binding that the broker's answer is for, unless it has been released since.
  Binding* Unanswered(Handle handle);

  // Refuses the handle from now on, and holds `latch` until its last use has ended.
  void Release(Handle handle, const Latch& latch);
  void ReleaseAll(const Latch& latch);

  // Refuses every handle of the buffer from now on.
  void Revoke(const Import& buffer, const Status& reason);

  // Frees the handle's number, once the broker is about to hear that it was released.
  void Forget(Handle handle) { table_.erase(handle); }

 private:
  absl::AnyInvocable<void(Handle)> ask_;
  absl::flat_hash_map<Handle, BindingPtr> table_;
};

}  // namespace acceld::worker
