// Waking those who sleep until a counter in shared memory reaches a value.
//
//   sleeper                          signaller
//   gate.Arm(target)                 raise the counter (sequentially consistent)
//   look at the counter again        if (gate.Trip(counter)) doorbell.Ring()
//   sleep on the doorbell
//
// Each side writes before it reads what the other writes, so one of them sees the other.
#pragma once

#include <sys/eventfd.h>

#include <atomic>
#include <cstdint>
#include <limits>

#include "proto/posix/fd.h"

namespace acceld::shm {

static_assert(std::atomic<uint64_t>::is_always_lock_free, "no lock may be shared");

// CPUs fetch lines in pairs, so words with different writers stand this far apart.
inline constexpr size_t kApart = 128;

// In shared memory: the lowest value that any sleeper waits for.
class Gate {
 public:
  void Arm(uint64_t target) {
    // Always a write, so that it is a full fence. Stored inverted, so that 0 is "no sleeper".
    uint64_t seen = inverted_.load(std::memory_order_relaxed);
    while (!inverted_.compare_exchange_weak(seen, seen > ~target ? seen : ~target)) {
    }
  }

  // Whether to ring. Every sleeper then wakes, and those who need more arm the gate again.
  bool Trip(uint64_t reached) {
    if (~inverted_.load() > reached) [[likely]]
      return false;
    inverted_.store(0);
    return true;
  }

 private:
  std::atomic<uint64_t> inverted_;
};

// An eventfd that nobody reads. Each sleeper watches it with an edge-triggered epoll of its own, so
// one write wakes them all. Any holder can make a write block, so it stays within one tenant.
class Doorbell {
 public:
  Doorbell() = default;
  explicit Doorbell(posix::Fd fd) : fd_(std::move(fd)) {}

  static Result<posix::Fd> Create() {
    return posix::Fd::From(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot create a doorbell");
  }

  void Ring() const { eventfd_write(fd_.get(), 1); }
  int fd() const { return fd_.get(); }
  const posix::Fd& descriptor() const { return fd_; }

 private:
  posix::Fd fd_;
};

}  // namespace acceld::shm
