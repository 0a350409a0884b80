// A timeline as one tenant's processes share it: a page and a doorbell.
//
//   offset  field    written by
//        0  value    signallers; the broker, relaying from another tenant's page
//      128  gate     sleepers arm it, and whoever raises the value trips it
//      136  failure  the broker, or whoever was to signal and cannot
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "proto/posix/memory.h"
#include "proto/shm/doorbell.h"
#include "proto/shm/failure.h"

namespace acceld::shm {

struct TimelinePage {
  alignas(kApart) std::atomic<uint64_t> value;
  alignas(kApart) Gate gate;
  FailureCell failure;
};
static_assert(offsetof(TimelinePage, gate) == 128 && offsetof(TimelinePage, failure) == 136);

// Safe across threads.
class Timeline {
 public:
  static Result<posix::Mapping> Map(int fd) {
    return posix::Mapping::Create(fd, sizeof(TimelinePage), true);
  }

  Timeline(posix::Mapping page, Doorbell doorbell)
      : mapping_(std::move(page)),
        page_(mapping_.As<TimelinePage>()),
        doorbell_(std::move(doorbell)) {}

  // Pairs with the compare-and-swap in Raise.
  uint64_t Value() { return Latch(page_->value.load()); }

  bool HasReached(uint64_t value) {
    return latched_.load(std::memory_order_acquire) >= value || Value() >= value;
  }

  std::optional<Failure> failure() const { return page_->failure.Get(); }

  // Why `value` will never be reached, if so.
  std::optional<Failure> FailureBefore(uint64_t value) {
    const std::optional<Failure> failed = failure();
    // The value may have come just before the failure.
    return failed && !HasReached(value) ? failed : std::nullopt;
  }

  // Returns whether sleepers must be woken. Does nothing once the timeline has failed.
  [[nodiscard]] bool Raise(uint64_t value) {
    if (failure()) return false;
    // Guessing instead of loading takes the line in one step, as an exchange would.
    uint64_t seen = latched_.load(std::memory_order_relaxed);
    while (seen < value && !page_->value.compare_exchange_strong(seen, value)) {
    }
    if (seen >= value) return false;
    return page_->gate.Trip(Latch(value));
  }

  // The caller then wakes the sleepers.
  void SetFailure(Failure failure) { page_->failure.Set(failure); }

  // These two ring the doorbell, which only the tenant's own processes may do.
  void Signal(uint64_t value) {
    if (Raise(value)) doorbell_.Ring();
  }
  void FailShortOf(uint64_t value, Failure failure) {
    if (HasReached(value)) return;
    SetFailure(failure);
    doorbell_.Ring();
  }

  Gate& gate() { return page_->gate; }
  const Doorbell& doorbell() const { return doorbell_; }

 private:
  uint64_t Latch(uint64_t value) {
    const uint64_t latched = latched_.load(std::memory_order_acquire);
    if (value <= latched) return latched;
    latched_.store(value, std::memory_order_release);
    return value;
  }

  posix::Mapping mapping_;
  TimelinePage* page_;
  Doorbell doorbell_;
  // A value seen earlier, which stays reached whatever is written to the page.
  std::atomic<uint64_t> latched_ = 0;
};

}  // namespace acceld::shm
