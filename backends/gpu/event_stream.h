// The marks of a driver's stream, kept as events that are used again once they have been reached.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>

#include "backends/batch_stream.h"

namespace acceld::backend::gpu {

class EventStream : public NativeStream {
 public:
  Status Mark() final;
  Result<uint64_t> Reached() final;
  void Await(uint64_t mark) final;

 protected:
  using Event = void*;

  // What the driver does with a query of an event on which another thread waits.
  enum class AwaitedQuery : bool { kAnswers, kBlocks };

  explicit EventStream(AwaitedQuery awaited_query) : awaited_query_(awaited_query) {}

  // For the vendor's destructor: waits for the work, and destroys the events.
  void Drain();

 private:
  virtual Result<Event> CreateEvent() = 0;
  virtual Status Record(Event event) = 0;
  virtual Result<bool> HasHappened(Event event) = 0;
  // Without spinning.
  virtual Status WaitFor(Event event) = 0;
  virtual Status DestroyEvent(Event event) = 0;
  // Waits for the whole stream, and may spin.
  virtual Status Synchronize() = 0;

  Event TakeSpare();

  AwaitedQuery awaited_query_;

  // Shared with Await, which changes only awaited_, and lets go of it to wait.
  std::mutex mutex_;
  uint64_t reached_ = 0;
  std::deque<Event> pending_;  // For the marks after reached_, in order.
  std::deque<Event> spare_;
  Event awaited_ = nullptr;
};

}  // namespace acceld::backend::gpu
