// Gathers small copies for a driver call that runs them in no particular order. A copy that depends
// on one already gathered is turned away, so the order within a batch never matters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/backend.h"
#include "proto/base/sizes.h"

namespace acceld::backend {

// Dependence is judged by address, so one byte must not go by two addresses.
class CopyBatch {
 public:
  static constexpr size_t kMaxCopies = 1024;
  // A longer copy outlasts the driver call that starts it, and gains nothing from a batch.
  static constexpr uint64_t kMaxCopyBytes = 64 * kKiB;

  // Takes a copy of 1 to kMaxCopyBytes bytes. Returns false if the batch is full, or the copy may
  // read what another writes or write what another touches. An empty batch takes any copy.
  bool Add(Address dst, Address src, uint64_t size);

  void Clear();

  size_t size() const { return sizes_.size(); }
  std::span<const Address> dsts() const { return dsts_; }
  std::span<const Address> srcs() const { return srcs_; }
  std::span<const size_t> sizes() const { return sizes_; }

 private:
  static constexpr uint64_t kPageBytes = 4 * kKiB;
  static constexpr unsigned kSlotBits = 13;
  static constexpr size_t kSlots = size_t{1} << kSlotBits;

  // The least range of a page that covers some accesses. It errs towards dependence, and is exact
  // for a run of neighbouring copies.
  struct Hull {
    uint16_t begin = kPageBytes;
    uint16_t end = 0;

    bool Meets(Hull other) const { return begin < other.end && other.begin < end; }
    void Cover(Hull other);
  };

  struct Page {
    static constexpr uint64_t kFree = ~uint64_t{0};
    uint64_t number = kFree;
    Hull read;
    Hull written;
  };

  // Notes an access, and returns whether it is independent of those noted before.
  bool Note(Address address, uint64_t size, bool write);
  Page& PageNumbered(uint64_t number);

  std::vector<Address> dsts_;
  std::vector<Address> srcs_;
  std::vector<size_t> sizes_;
  std::vector<Page> pages_;  // A hash table with linear probing, made for the first pair of copies.
  std::vector<uint16_t> used_slots_;
};

}  // namespace acceld::backend
