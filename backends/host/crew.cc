#include "backends/host/crew.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>

namespace acceld::backend::host {
namespace {

// Fewer chunks are done by the time a thread has woken.
constexpr uint64_t kChunksPerWake = 4;

}  // namespace

Crew::~Crew() {
  stopping_ = true;
  for (EventCount& call : calls_) call.Notify();
}

void Crew::Offer(const std::shared_ptr<Task>& task) {
  if (task->backlog.available() < kChunksPerWake) return;
  if (const uint32_t here = places_.Here(); here != taken_place_) {
    const uint32_t vacated = taken_place_.exchange(here);
    if (task->listed) calls_[vacated].Notify();
  }
  Enlist(task);
}

void Crew::Enlist(const std::shared_ptr<Task>& task) {
  if (task->listed) return;
  const uint32_t count = places_.count();
  const uint64_t wanted = std::min<uint64_t>(task->backlog.available() / kChunksPerWake, count - 1);
  if (wanted == 0) return;
  const uint32_t taken = taken_place_;
  {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || task->listed.exchange(true)) return;
    tasks_.push_back(task);
    if (const uint32_t place = (taken + 1) % count; !leader_.joinable()) {
      leader_ = places_.Start(place, [this, place] { Lead(place); });
    }
  }
  for (uint32_t i = 1; i <= wanted; ++i) calls_[(taken + i) % count].Notify();
}

// The first thread starts the rest, which keeps that cost from the caller.
void Crew::Lead(uint32_t place) {
  pthread_setname_np(pthread_self(), "acceld-copy");
  std::vector<std::jthread> others;
  for (uint32_t other = 0; other < places_.count(); ++other) {
    if (other != place) others.push_back(places_.Start(other, [this, other] { Serve(other); }));
  }
  Serve(place);
}

void Crew::Serve(uint32_t place) {
  while (true) {
    std::shared_ptr<Task> task = Next(place);
    if (!task) calls_[place].Await([&] { return stopping_ || (task = Next(place)) != nullptr; });
    if (!task) return;
    task->backlog.RunChunk();
    Enlist(task);
    // A client that wakes while every core is copying gets this one now, not a time slice later.
    // It also means that this thread seldom loses its core while others wait for its chunk.
    sched_yield();
  }
}

std::shared_ptr<Crew::Task> Crew::Next(uint32_t place) {
  if (place == taken_place_) return nullptr;
  const std::lock_guard lock(mutex_);
  while (!tasks_.empty()) {
    std::shared_ptr<Task> task = std::move(tasks_.front());
    tasks_.pop_front();
    if (task->backlog.available() > 0) return tasks_.emplace_back(std::move(task));
    task->listed = false;
  }
  return nullptr;
}

}  // namespace acceld::backend::host
