// What one client's handles stand for. The worker asks the broker when a command first names one,
// so a client's calls never wait for it, and a new worker needs no state from the last.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>

#include "daemon/worker/import.h"
#include "proto/shm/timeline.h"

namespace acceld::worker {

// Commands in flight share it, so what it stands for outlives them.
struct Binding {
  Binding() = default;
  Binding(const Binding&) = delete;
  ~Binding() {
    if (released && buffer.use_count() == 1) buffer->HoldUntilUnmapped(std::move(released));
  }

  // Held until the worker has let go.
  Latch released;

  // Until the broker has answered, all three are empty.
  Status refusal;
  std::shared_ptr<Import> buffer;
  std::optional<shm::Timeline> timeline;

  bool may_write = false;
  Undo doorbell_watch;  // From the first time that a queue sleeps on the timeline.
};

using BindingPtr = std::shared_ptr<Binding>;

class Bindings {
 public:
  explicit Bindings(absl::AnyInvocable<void(Handle)> ask) : ask_(std::move(ask)) {}

  // The binding once it is ready for use, or null until then. The pointer lasts until the table
  // changes, which Find itself does only when it returns null.
  Result<const BindingPtr*> Find(Handle handle) {
    const auto found = table_.find(handle);
    if (found == table_.end()) [[unlikely]]
      return Ask(handle);
    const Binding& binding = *found->second;
    if (!binding.refusal.ok()) return binding.refusal;
    const bool ready = binding.buffer ? TRY(binding.buffer->state()) : binding.timeline.has_value();
    return ready ? &found->second : nullptr;
  }

  // The binding that the broker's answer is for, unless it has been released since.
  Binding* Unanswered(Handle handle);

  // Refuses the handle from now on, and holds `latch` until its last use has ended.
  void Release(Handle handle, const Latch& latch);
  void ReleaseAll(const Latch& latch);

  // Frees the handle's number, once the broker is about to hear that it was released.
  void Forget(Handle handle) { table_.erase(handle); }

 private:
  Result<const BindingPtr*> Ask(Handle handle);

  absl::AnyInvocable<void(Handle)> ask_;
  absl::flat_hash_map<Handle, BindingPtr> table_;
};

}  // namespace acceld::worker
