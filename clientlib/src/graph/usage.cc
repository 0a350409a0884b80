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
  Count(command, incarnation, 1);
}

void Usage::Remove(const Command& command, const Incarnation* incarnation) {
  Count(command, incarnation, -1);
}

void Usage::Count(const Command& command, const Incarnation* incarnation, int64_t by) {
  if (incarnation != nullptr) {
    footprint_->Count(Footprint::kUsed, Raw(incarnation->module->handle()), by);
  }
  for (const Operand& operand : command.operands) {
    if (operand.buffer) {
      CountBuffer(operand, by);
    } else if (operand.is_view()) {
      CountSlot(operand, incarnation, by);
    }
  }
}

void Usage::CountBuffer(const Operand& view, int64_t by) {
  footprint_->Count(Footprint::kUsed, Raw(view.handle()), by);
  if (view.access != Access::kWrite) return;
  footprint_->Count(Footprint::kWritten, Raw(view.buffer->id()), by);
  Tally(writes_, view.buffer.get(), by);
}

void Usage::CountSlot(const Operand& view, const Incarnation* incarnation, int64_t by) {
  if (view.slot >= slots_.size()) slots_.resize(view.slot + 1);
  SlotUse& use = slots_[view.slot];
  Tally(use.ends, view.offset + view.size, by);
  if (incarnation != nullptr) Tally(use.kernel_vendors, incarnation->module->vendor(), by);
  if (view.access == Access::kWrite) use.writes += by;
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
  return std::any_of(writes_.begin(), writes_.end(),
                     [](const auto& written) { return !written.first->thought_writable(); });
}

}  // namespace acceld::client
