#include "backends/host/crew.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>

#include "backends/host/threads.h"

namespace acceld::backend::host {
namespace {

// Fewer chunks are done by the time a thread has woken.
constexpr uint64_t kChunksPerWake = 4;

}  // namespace

Crew::~Crew() {
  stopping_ = true;
  offered_.Notify();
}

void Crew::Offer(const std::shared_ptr<Task>& task) {
  if (task->listed.load(std::memory_order_relaxed)) return;
  const uint64_t wanted = std::min<uint64_t>(task->backlog.available() / kChunksPerWake, threads_);
  if (wanted == 0) return;
  {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || task->listed.exchange(true, std::memory_order_relaxed)) return;
    tasks_.push_back(task);
    // One thread starts the rest, which keeps that cost from the caller.
    if (!first_.joinable())
      first_ = TryThread([this] { RunOnThreads(threads_, [this] { Serve(); }); });
  }
  offered_.Notify(static_cast<int>(wanted));
}

void Crew::Serve() {
  pthread_setname_np(pthread_self(), "acceld-copy");
  while (true) {
    std::shared_ptr<Task> task = Next();
    if (!task) offered_.Await([&] { return stopping_ || (task = Next()) != nullptr; });
    if (!task) return;
    task->backlog.RunChunk();
    Offer(task);
    // A client that wakes while every core is copying gets this one now, not a time slice later.
    // It also means that this thread seldom loses its core while others wait for its chunk.
    sched_yield();
  }
}

std::shared_ptr<Crew::Task> Crew::Next() {
  const std::lock_guard lock(mutex_);
  while (!tasks_.empty()) {
    std::shared_ptr<Task> task = std::move(tasks_.front());
    tasks_.pop_front();
    if (task->backlog.available() > 0) return tasks_.emplace_back(std::move(task));
    task->listed.store(false, std::memory_order_relaxed);
  }
  return nullptr;
}

}  // namespace acceld::backend::host
