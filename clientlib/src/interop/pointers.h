// Which buffer an address belongs to. Safe across threads.
//
// An MPI library asks this of every pointer that it is given, so finding writes nothing shared: it
// searches a sorted table, and looks again if the table's version changed meanwhile. No memory that
// it may be reading is freed before the index is.
#pragma once

#include <acceld/acceld.h>

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace acceld::client {

class PointerIndex {
 private:
  struct Range;
  struct Remover {
    void operator()(Range* range) const { index->Remove(range); }
    PointerIndex* index;
  };

 public:
  // Keeps a range in the index, which must outlive it. Null for an empty range.
  using Listing = std::unique_ptr<Range, Remover>;

  PointerIndex() : table_(&tables_.emplace_back(kFirstRows)) {}

  Listing Add(void* base, const acceld_view& view);

  bool Find(const void* pointer, acceld_pointer_info& info);

  // A copy that lasts as long as the index.
  const char* Intern(const std::string& device);

 private:
  static constexpr size_t kFirstRows = 16;

  // Stores release and loads acquire, so whoever sees part of a change sees its odd version too.
  template <typename T>
  class Cell {
   public:
    T get() const { return value_.load(std::memory_order_acquire); }
    void set(T value) { value_.store(value, std::memory_order_release); }

   private:
    std::atomic<T> value_{};
  };

  struct Range {
    uintptr_t end() const { return base.get() + size.get(); }

    Cell<uintptr_t> base;
    Cell<uint64_t> size, buffer_id, offset, block;
    Cell<acceld_buffer*> buffer;
    Cell<const char*> device;
  };

  // A row for each range, in the order of their starts, which stand apart to share cache lines.
  struct Table {
    explicit Table(size_t room) : starts(room), ranges(room), furthest(room) {}

    // How many rows start at or before `address`.
    size_t RowsUpTo(uintptr_t address) const;
    void CopyRow(size_t to, const Table& source, size_t from);
    // After row `first` has come or gone.
    void MendFurthest(size_t first);

    Cell<size_t> rows;
    std::vector<Cell<uintptr_t>> starts;
    std::vector<Range*> ranges;
    std::vector<Cell<const Range*>> furthest;  // Of this row and those before, what ends last.
  };

  bool Search(uintptr_t address, acceld_pointer_info& info) const;
  Table& MakeRoom();
  void Remove(Range* range);

  std::deque<Table> tables_;  // Each twice the one before, and the last in use.
  std::atomic<const Table*> table_;
  std::atomic<uint64_t> version_ = 0;  // Odd during a change.
  std::mutex mutex_;                   // For changes.
  std::deque<Range> ranges_;
  std::deque<Range*> spare_;
  std::set<std::string> devices_;
};

}  // namespace acceld::client
