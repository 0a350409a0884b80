// A fake device's in-order stream: a thread that does the work some time after it was asked for.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include "tests/fakes/core/task.h"

namespace acceld::fake {

struct Node {
  Task task;
  std::vector<uint32_t> after{};  // Earlier nodes.
};

// Safe from any thread. Calls throw Breach.
class Engine {
 public:
  // An error injected at kExecute goes to `sticky_error`, and while that is set no work is done.
  // A kernel's fault puts `fault_error` there.
  Engine(Board& board, std::atomic<int>& sticky_error, int fault_error);
  // Finishes the work.
  ~Engine();

  // Copies that must not depend on each other, and that run last to first. With pageable memory, or
  // from host to host, it blocks until they are done, as drivers do.
  void Submit(std::vector<Copy> copies);
  void SubmitFill(Operand dst, uint64_t size, uint8_t value);
  void SubmitStore(Operand dst, uint64_t word);
  void SubmitPark(Operand word, uint64_t least);
  void SubmitKernel(KernelCall call);
  // The nodes run in a random order that their edges allow, and go on beside a kernel that waits.
  void SubmitGraph(std::vector<Node> nodes);

  // A ticket for the work so far.
  uint64_t submitted();
  bool Done(uint64_t ticket);
  void Wait(uint64_t ticket);

 private:
  struct Work {
    std::vector<Node> nodes;
    uint64_t copies = 0;  // That count against the queue's room.
  };

  uint64_t Enqueue(Work work);
  void Run();
  void Do(const std::vector<Node>& nodes);

  Board& board_;
  std::atomic<int>& sticky_error_;
  int fault_error_;
  std::minstd_rand random_;  // The thread's own.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Work> queue_;
  uint64_t queued_copies_ = 0;
  bool overrun_ = false;  // Reported once.
  uint64_t submitted_ = 0;
  uint64_t done_ = 0;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace acceld::fake
