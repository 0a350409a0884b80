#include "clientlib/src/graph/usage.h"

#include <algorithm>

namespace acceld::client {
namespace {

template <typename Key>
void Tally(std::map<Key, int64_t>& counts, Key key, int64_t by) {
  if ((counts[key] += by) == 0) counts.erase(key);
}

}  // namespace

void Usage::Add(const Command& command, const Incarnation* incarnation) {
  if (incarnation != nullptr) modules_.insert(incarnation->module->handle());
  Count(command, incarnation, 1);
}

void Usage::Remove(const Command& command, const Incarnation* incarnation) {
  Count(command, incarnation, -1);
}

void Usage::Count(const Command& command, const Incarnation* incarnation, int64_t by) {
  for (const Operand& operand : command.operands) {
    if (operand.buffer) {
      CountBuffer(operand, by);
    } else if (operand.is_view()) {
      CountSlot(operand, incarnation, by);
    }
  }
}

void Usage::CountBuffer(const Operand& view, int64_t by) {
  BufferUse& use = buffers_.try_emplace(view.handle(), BufferUse{view.buffer.get()}).first->second;
  const auto count = [&](int64_t& number) {
    changed_ |= number == 0 || number + by == 0;
    number += by;
  };
  count(use.uses);
  if (view.access == Access::kWrite) count(use.writes);
  if (use.uses == 0) buffers_.erase(view.handle());
}

void Usage::CountSlot(const Operand& view, const Incarnation* incarnation, int64_t by) {
  if (view.slot >= slots_.size()) slots_.resize(view.slot + 1);
  SlotUse& use = slots_[view.slot];
  Tally(use.ends, view.offset + view.size, by);
  if (incarnation != nullptr) Tally(use.kernel_vendors, incarnation->module->vendor(), by);
  if (view.access == Access::kWrite) use.writes += by;
}

void Usage::AddTo(Footprint& footprint) const {
  footprint.used.insert(modules_.begin(), modules_.end());
  for (const auto& [handle, use] : buffers_) {
    footprint.used.insert(handle);
    if (use.writes != 0) footprint.written.insert(use.buffer->id());
  }
}

Status Usage::CheckBinding(Scope scope, size_t slot, const acceld_view& view) const {
  const SlotUse& use = slots_[slot];
  TRY(scope.CheckView(view, Writes(slot) ? Access::kWrite : Access::kRead));
  if (!use.ends.empty() && use.ends.rbegin()->first > view.size) {
    return Fail(Code::kOutOfRange, "the graph uses ", use.ends.rbegin()->first,
                " bytes of it, but the view has ", view.size);
  }
  for (const auto& [vendor, count] : use.kernel_vendors) TRY(CheckReach(vendor, *view.buffer));
  return {};
}

bool Usage::WritesFrozenBuffer() const {
  return std::any_of(buffers_.begin(), buffers_.end(), [](const auto& entry) {
    return entry.second.writes != 0 && !entry.second.buffer->thought_writable();
  });
}

}  // namespace acceld::client
