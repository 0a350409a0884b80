#include "daemon/worker/bindings.h"

namespace acceld::worker {

Status Bindings::Prepare(Handle handle) {
  if (const auto found = table_.find(handle); found != table_.end()) {
    const Binding& binding = *found->second;
    return binding.buffer ? binding.buffer->failure() : binding.refusal;
  }
  // Refusals are remembered too, so made-up handles could grow the table for ever.
  if (table_.size() >= 2 * limits::kHandlesPerClient) {
    return Fail(Code::kResourceExhausted, "the client has named too many handles");
  }
  table_[handle] = std::make_shared<Binding>();
  ask_(handle);
  return {};
}

Binding* Bindings::Unanswered(Handle handle) {
  const auto found = table_.find(handle);
  if (found == table_.end()) return nullptr;
  Binding& binding = *found->second;
  return binding.refusal.ok() && !binding.buffer && !binding.ready() ? &binding : nullptr;
}

void Bindings::Release(Handle handle, const Latch& latch) {
  // Without a refusal in its place, a lying client could have the handle bound again before the
  // broker drops it, and keep the memory uncharged.
  auto refused = std::make_shared<Binding>();
  refused->refusal = Fail(Code::kNotFound, "handle ", Raw(handle), " has been released");
  if (const BindingPtr old = std::exchange(table_[handle], refused)) old->released = latch;
}

void Bindings::Revoke(const Import& buffer, const Status& reason) {
  for (auto& [handle, binding] : table_) {
    if (binding->buffer.get() == &buffer) (binding = std::make_shared<Binding>())->refusal = reason;
  }
}

void Bindings::ReleaseAll(const Latch& latch) {
  for (const auto& [handle, binding] : std::exchange(table_, {})) binding->released = latch;
}

}  // namespace acceld::worker
