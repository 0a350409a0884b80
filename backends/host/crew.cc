#include "backends/host/crew.h"

#include <pthread.h>

#include <algorithm>

#include "proto/base/limits.h"
#include "proto/shm/spinner.h"

namespace acceld::backend::host {
namespace {

// About what it costs to sleep and be woken, which a thread between two layers of a graph is
// spared.
constexpr Duration kLinger = std::chrono::microseconds(30);

}  // namespace

Crew::Crew(const char* name, uint32_t threads)
    : name_(name),
      places_(std::min(threads, limits::kHostThreads)),
      place_of_(places_.Deal(threads)),
      seats_(threads) {}

void Crew::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  for (Seat& seat : seats_) seat.call.Notify();
  if (leader_.joinable()) leader_.join();
}

void Crew::Join() {
  if (const uint32_t here = places_.Here(); here != aside_) aside_ = here;
}

void Crew::Offer(const std::shared_ptr<Task>& task, uint64_t wanted) {
  // Either Next sees the work after it has struck the task off, or this sees that it has.
  task->offers_.fetch_add(1);
  if (!task->listed_) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return;
    Append(task);
  }
  const uint32_t aside = aside_;
  const uint32_t here = places_.Here();
  for (uint32_t i = 1; i <= size() && wanted > 0; ++i) {
    const uint32_t index = (here + i) % size();
    Seat& seat = seats_[index];
    State state = seat.state;
    if (index == aside || state == State::kBusy) continue;
    if (state == State::kAsleep && seat.state.compare_exchange_strong(state, State::kLooking)) {
      seat.call.Notify();
    }
    --wanted;
  }
}

void Crew::List(const std::shared_ptr<Task>& task) {
  const std::lock_guard lock(mutex_);
  Append(task);
}

void Crew::Append(const std::shared_ptr<Task>& task) {
  if (stopping_ || task->listed_.exchange(true)) return;
  tasks_.push_back(task);
  if (leader_.joinable()) return;
  const uint32_t seat = (places_.Here() + 1) % size();
  leader_ = places_.Start(place_of_[seat], [this, seat] { Lead(seat); });
}

// The first thread starts the rest, which keeps that cost from the caller.
void Crew::Lead(uint32_t seat) {
  pthread_setname_np(pthread_self(), name_);
  std::vector<std::jthread> others;
  for (uint32_t other = 0; other < size(); ++other) {
    if (other == seat) continue;
    others.push_back(places_.Start(place_of_[other], [this, other] { Serve(other); }));
  }
  Serve(seat);
}

void Crew::Serve(uint32_t seat) {
  std::atomic<State>& state = seats_[seat].state;
  while (!stopping_) {
    std::shared_ptr<Task> task = Next(seat);
    if (!task) {
      state = State::kAsleep;
      seats_[seat].call.Await(
          [&] { return stopping_ || state != State::kAsleep || (task = Next(seat)) != nullptr; });
      if (!task) continue;
    }
    state = State::kBusy;
    task->TakeTurn();
    state = State::kLooking;
    Linger(seat, *task);
    if (!task->listed_ && task->ready()) List(task);
  }
}

// It does not yield, which beside a busy process would cost a time slice.
void Crew::Linger(uint32_t seat, const Task& task) const {
  const Deadline end = Clock::now() + kLinger;
  while (!task.ready() && task.expects_more() && seat != aside_ && Clock::now() < end) shm::Relax();
}

std::shared_ptr<Crew::Task> Crew::Next(uint32_t seat) {
  if (seat == aside_) return nullptr;
  const std::lock_guard lock(mutex_);
  while (!tasks_.empty()) {
    std::shared_ptr<Task> task = std::move(tasks_.front());
    tasks_.pop_front();
    if (!task->ready()) {
      task->listed_ = false;
      task->offers_.fetch_add(1);
      if (!task->ready()) continue;
      task->listed_ = true;
    }
    return tasks_.emplace_back(std::move(task));
  }
  return nullptr;
}

}  // namespace acceld::backend::host
