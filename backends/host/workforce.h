// The threads that all of a process's host streams share.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "backends/host/crew.h"

namespace acceld::backend::host {

class Workforce {
 public:
  // Copies get only as many of the threads as add to the memory's bandwidth.
  explicit Workforce(uint32_t threads);
  ~Workforce();

  // They only add speed, and never run a kernel: a stream's own threads can copy without them.
  Crew& copiers() { return copiers_; }
  Crew& runners() { return runners_; }

  // Books the ring thread's next loan for a stream. Returns false if another has it, until the
  // loan.
  bool BookLoan(const void* stream) {
    const void* booked = nullptr;
    return borrower_.compare_exchange_strong(booked, stream) || booked == stream;
  }
  void BeginLoan() { borrower_.store(nullptr, std::memory_order_relaxed); }

  // Runs `body` on a new thread, for kernels that others keep from starting, and may be waiting
  // for. Returns false if there are too many such threads. It may block.
  bool StartSpare(const std::function<void()>& body);

 private:
  struct Spare {
    std::atomic<bool> done = false;
    std::jthread thread;
  };

  Crew copiers_;
  Crew runners_;
  std::atomic<const void*> borrower_ = nullptr;
  std::mutex mutex_;
  std::list<Spare> spares_;
};

}  // namespace acceld::backend::host
