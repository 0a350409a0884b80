#include "tests/fakes/core/engine.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace acceld::fake {
namespace {

// How often a kernel that waits for memory to change looks again.
constexpr std::chrono::microseconds kLookInterval{200};

// Unlike a braced list, it leaves behind no second user of the operands.
std::vector<Node> Only(Task task) {
  std::vector<Node> nodes;
  nodes.push_back({std::move(task)});
  return nodes;
}

}  // namespace

Engine::Engine(Board& board, std::atomic<int>& sticky_error, int fault_error)
    : board_(board),
      sticky_error_(sticky_error),
      fault_error_(fault_error),
      thread_([this] { Run(); }) {}

Engine::~Engine() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Engine::Submit(std::vector<Copy> copies) {
  const bool blocks = std::any_of(copies.begin(), copies.end(), NeedsCpu);
  const size_t count = copies.size();
  const uint64_t ticket = Enqueue({Only(std::move(copies)), count});
  if (blocks) Wait(ticket);
}

void Engine::SubmitFill(Operand dst, uint64_t size, uint8_t value) {
  Enqueue({Only(Fill{std::move(dst), size, value})});
}

void Engine::SubmitStore(Operand dst, uint64_t word) {
  Enqueue({Only(Store{std::move(dst), word})});
}

void Engine::SubmitPark(Operand word, uint64_t least) {
  Enqueue({Only(Park{std::move(word), least})});
}

void Engine::SubmitKernel(KernelCall call) { Enqueue({Only(std::move(call))}); }

void Engine::SubmitGraph(std::vector<Node> nodes) { Enqueue({std::move(nodes)}); }

uint64_t Engine::submitted() {
  const std::lock_guard lock(mutex_);
  return submitted_;
}

bool Engine::Done(uint64_t ticket) {
  const std::lock_guard lock(mutex_);
  return done_ >= ticket;
}

void Engine::Wait(uint64_t ticket) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return done_ >= ticket; });
}

uint64_t Engine::Enqueue(Work work) {
  for (const Node& node : work.nodes) CheckTask(node.task);
  const std::lock_guard lock(mutex_);
  queued_copies_ += work.copies;
  queue_.push_back(std::move(work));
  const Machine& machine = board_.machine();
  if ((queue_.size() > machine.queue_calls || queued_copies_ > machine.queue_copies) &&
      !std::exchange(overrun_, true)) {
    board_.Breach("a stream's queue is full, so the call would block");
  }
  changed_.notify_all();
  return ++submitted_;
}

void Engine::Run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const Work& work = queue_.front();
    lock.unlock();
    if (const int error = board_.Visit(kExecute); error != 0) sticky_error_ = error;
    Do(work.nodes);
    lock.lock();
    queued_copies_ -= work.copies;
    queue_.pop_front();
    ++done_;
    changed_.notify_all();
  }
}

void Engine::Do(const std::vector<Node>& nodes) {
  std::vector<std::vector<uint32_t>> followers(nodes.size());
  std::vector<size_t> unmet(nodes.size());
  std::vector<uint32_t> ready;
  std::vector<uint32_t> waiting;  // Kernels that have begun.
  for (uint32_t i = 0; i < nodes.size(); ++i) {
    for (const uint32_t earlier : nodes[i].after) followers[earlier].push_back(i);
    unmet[i] = nodes[i].after.size();
    if (unmet[i] == 0) ready.push_back(i);
  }
  while (sticky_error_ == 0 && !(ready.empty() && waiting.empty())) {
    if (ready.empty()) {
      std::this_thread::sleep_for(kLookInterval);
      ready.swap(waiting);
    }
    std::swap(ready[random_() % ready.size()], ready.back());
    const uint32_t next = ready.back();
    ready.pop_back();
    const Attempt attempt = Try(board_, nodes[next].task);
    if (attempt == Attempt::kFaulted) sticky_error_ = fault_error_;
    if (attempt == Attempt::kWaiting) waiting.push_back(next);
    if (attempt != Attempt::kDone) continue;
    for (const uint32_t follower : followers[next]) {
      if (--unmet[follower] == 0) ready.push_back(follower);
    }
  }
}

}  // namespace acceld::fake
