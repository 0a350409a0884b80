// Parts of nodes that are ready to run. One thread at a time, the dispatcher, adds nodes, and any
// threads claim their parts, oldest first. No call ever waits.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "backends/host/node.h"

namespace acceld::backend::host {

// Parts are numbered through all nodes, so a claim needs no look at a node that may have gone.
class Hopper {
 public:
  struct Part {
    Node* node;
    uint64_t index;
  };

  // Forgets the nodes so far, which are finished, and makes room for so many.
  void Reset(size_t nodes) {
    count_.store(0, std::memory_order_relaxed);
    if (nodes <= capacity_) return;
    items_ = std::make_unique_for_overwrite<Item[]>(nodes);
    capacity_ = nodes;
  }

  void Add(Node& node) {
    const uint64_t first = added_.load(std::memory_order_relaxed);
    const size_t count = count_.load(std::memory_order_relaxed);
    items_[count] = {first, &node};
    count_.store(count + 1, std::memory_order_release);  // Both to Claim.
    latest_.store(first, std::memory_order_relaxed);
    added_.store(first + node.parts(), std::memory_order_release);
  }

  std::optional<Part> Claim() {
    uint64_t number = claimed_.load(std::memory_order_relaxed);
    do {
      if (number >= added_.load(std::memory_order_acquire)) return std::nullopt;
    } while (!claimed_.compare_exchange_weak(number, number + 1, std::memory_order_acq_rel));

    // Where every node is one part, the first guess is right.
    const Item* begin = items_.get();
    const Item* item = begin + std::min<uint64_t>(number - begin->first,
                                                  count_.load(std::memory_order_acquire) - 1);
    if (item->first > number) {
      item =
          std::partition_point(begin, item, [&](const Item& i) { return i.first <= number; }) - 1;
    }
    return Part{item->node, number - item->first};
  }

  uint64_t claimed() const { return claimed_.load(std::memory_order_acquire); }

  uint64_t available() const {
    const uint64_t gone = claimed();
    return added_.load(std::memory_order_acquire) - gone;
  }

  // Whether there is a node of which no part has been claimed.
  bool has_unbegun() const {
    return available() > 0 && claimed() <= latest_.load(std::memory_order_relaxed);
  }

 private:
  struct Item {
    uint64_t first;  // The number of its first part.
    Node* node;
  };

  alignas(64) std::atomic<uint64_t> claimed_ = 0;
  std::atomic<uint64_t> added_ = 0;
  std::atomic<uint64_t> latest_ = 0;
  std::atomic<size_t> count_ = 0;
  std::unique_ptr<Item[]> items_;
  size_t capacity_ = 0;
};

}  // namespace acceld::backend::host
