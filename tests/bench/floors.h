// The bare mechanisms that acceld is measured against: no checks, no fairness, and no survival of
// a death. Each lives in memory that a process shares with the children that it forks.
#pragma once

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "tests/bench/bytes.h"
#include "tests/bench/harness.h"

namespace acceld::bench {

template <typename T>
std::shared_ptr<T> MakeShared() {
  void* memory =
      mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Require(memory != MAP_FAILED, "cannot map shared memory");
  return {new (memory) T(), [](T* object) { munmap(object, sizeof(T)); }};
}

// Two sides take turns to raise one counter. Each passes 1, 2, 3... as `trip`.
class Baton {
 public:
  void PassSpinning(int side, uint32_t trip);
  void PassSleeping(int side, uint32_t trip);

 private:
  std::atomic<uint32_t> count_ = 0;
};

// Copies of kSmallBytes through a ring of cache lines. A command is published by the sequence
// number in its own slot, and a completion, if one is wanted, is written back there.
class BareRing {
 public:
  static constexpr uint64_t kBlocks = 1024;

  // The producer's calls. A command copies one of the kBlocks blocks.
  void Submit(uint64_t block, bool answer);
  void AwaitAnswer() const { AwaitAnswer(submitted_); }

  // The consumer's call: waits for one command, and runs it.
  void RunNext();

  alignas(64) std::array<std::byte, kBlocks * kSmallBytes> src{};
  alignas(64) std::array<std::byte, kBlocks * kSmallBytes> dst{};

 private:
  static constexpr uint64_t kSlots = 4096;
  static constexpr uint64_t kSlotsPerAnswer = kSlots / 4;

  struct alignas(64) Slot {
    std::atomic<uint64_t> sequence = 0;
    std::atomic<uint64_t> answered = 0;
    uint64_t offset = 0;
    uint64_t size = 0;
    bool answer = false;
  };

  void AwaitAnswer(uint64_t sequence) const;

  std::array<Slot, kSlots> slots_;
  alignas(128) uint64_t submitted_ = 0;
  alignas(128) uint64_t consumed_ = 0;
};

// One process copies kSmallBytes for many. Nobody spins, and only a sleeper is woken.
class FutexServer {
 public:
  static constexpr int kClients = 16;

  struct Seat {
    alignas(64) std::atomic<uint32_t> state = 0;
    alignas(64) std::array<std::byte, kSmallBytes> src{};
    alignas(64) std::array<std::byte, kSmallBytes> dst{};
  };

  [[noreturn]] void Run();
  void Call(Seat& seat);

  std::array<Seat, kClients> seats;

 private:
  bool ServeAll();

  alignas(64) std::atomic<uint32_t> asleep_ = 0;
};

}  // namespace acceld::bench
