#include "clientlib/src/interop/pointers.h"

namespace acceld::client {

size_t PointerIndex::Table::RowsUpTo(uintptr_t address) const {
  size_t left = rows.get();
  if (left == 0) return 0;
  // With no branch on a comparison, which would be mispredicted every other time.
  const Cell<uintptr_t>* const first = starts.data();
  const Cell<uintptr_t>* at = first;
  while (left > 1) {
    const size_t half = left / 2;
    at += at[half].get() <= address ? half : 0;
    left -= half;
  }
  return at - first + (at->get() <= address ? 1 : 0);
}

void PointerIndex::Table::CopyRow(size_t to, const Table& source, size_t from) {
  starts[to].set(source.starts[from].get());
  ranges[to] = source.ranges[from];
  furthest[to].set(source.furthest[from].get());
}

void PointerIndex::Table::MendFurthest(size_t first) {
  const Range* best = first > 0 ? furthest[first - 1].get() : nullptr;
  for (size_t row = first; row < rows.get(); ++row) {
    if (best == nullptr || ranges[row]->end() > best->end()) best = ranges[row];
    if (row > first && furthest[row].get() == best) return;
    furthest[row].set(best);
  }
}

PointerIndex::Table& PointerIndex::MakeRoom() {
  Table& table = tables_.back();
  const size_t rows = table.rows.get();
  if (rows < table.starts.size()) return table;
  Table& larger = tables_.emplace_back(2 * rows);
  for (size_t row = 0; row < rows; ++row) larger.CopyRow(row, table, row);
  larger.rows.set(rows);
  table_ = &larger;
  return larger;
}

PointerIndex::Listing PointerIndex::Add(void* base, const acceld_view& view) {
  if (base == nullptr || view.size == 0) return {};
  const char* device = Intern(acceld_buffer_device(view.buffer));
  const auto start = reinterpret_cast<uintptr_t>(base);
  const std::lock_guard lock(mutex_);
  Table& table = MakeRoom();
  if (spare_.empty()) spare_.push_back(&ranges_.emplace_back());
  Range* range = spare_.back();
  spare_.pop_back();

  ++version_;
  range->base.set(start);
  range->size.set(view.size);
  range->buffer_id.set(acceld_buffer_id(view.buffer));
  range->offset.set(view.offset);
  range->block.set(view.block);
  range->buffer.set(view.buffer);
  range->device.set(device);
  const size_t place = table.RowsUpTo(start);
  for (size_t row = table.rows.get(); row > place; --row) table.CopyRow(row, table, row - 1);
  table.starts[place].set(start);
  table.ranges[place] = range;
  table.furthest[place].set(range);
  table.rows.set(table.rows.get() + 1);
  table.MendFurthest(place);
  ++version_;
  return {range, Remover{this}};
}

void PointerIndex::Remove(Range* range) {
  const std::lock_guard lock(mutex_);
  Table& table = tables_.back();
  size_t place = table.RowsUpTo(range->base.get()) - 1;
  while (table.ranges[place] != range) --place;
  const size_t rows = table.rows.get() - 1;

  ++version_;
  for (size_t row = place; row < rows; ++row) table.CopyRow(row, table, row + 1);
  table.rows.set(rows);
  table.MendFurthest(place);
  ++version_;
  spare_.push_back(range);
}

bool PointerIndex::Search(uintptr_t address, acceld_pointer_info& info) const {
  const Table& table = *table_.load();
  const size_t rows = table.RowsUpTo(address);
  if (rows == 0) return false;
  const Range& range = *table.furthest[rows - 1].get();
  const uintptr_t base = range.base.get();
  const uint64_t size = range.size.get();
  if (address - base >= size) return false;
  info = {range.buffer_id.get(),
          range.device.get(),
          reinterpret_cast<void*>(base),
          {range.buffer.get(), range.offset.get(), size, range.block.get()},
          address - base};
  return true;
}

bool PointerIndex::Find(const void* pointer, acceld_pointer_info& info) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  const uint64_t version = version_.load();
  acceld_pointer_info seen;
  const bool found = Search(address, seen);
  if (version % 2 != 0 || version_.load() != version) [[unlikely]] {
    const std::lock_guard lock(mutex_);
    return Search(address, info);
  }
  if (found) info = seen;
  return found;
}

const char* PointerIndex::Intern(const std::string& device) {
  const std::lock_guard lock(mutex_);
  return devices_.insert(device).first->c_str();
}

}  // namespace acceld::client
