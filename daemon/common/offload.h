// Threads for calls that may block, so that an event loop never does.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <type_traits>
#include <vector>

#include "daemon/common/event_loop.h"

namespace acceld {

// Starts a thread whenever all are busy, so that one slow call delays no other.
class Offload {
 public:
  explicit Offload(EventLoop& loop) : loop_(loop) {}
  ~Offload();

  // Runs and destroys `work` on another thread, then calls `done` on the loop, with the result if
  // there is one.
  template <typename Work, typename Done>
  void Run(Work work, Done done) {
    Enqueue([work = std::move(work), done = std::move(done)]() mutable -> Task {
      if constexpr (std::is_void_v<decltype(work())>) {
        Work(std::move(work))();
        return std::move(done);
      } else {
        auto result = Work(std::move(work))();
        return [done = std::move(done), result = std::move(result)]() mutable {
          done(std::move(result));
        };
      }
    });
  }

  // Destroys `thing` on another thread, and after that `keep` on the loop.
  template <typename Thing, typename Keep>
  void Destroy(Thing thing, Keep keep) {
    Run([thing = std::move(thing)] {}, [keep = std::move(keep)] {});
  }

 private:
  // Returns what the loop then runs.
  using Job = absl::AnyInvocable<Task()>;

  void Enqueue(Job job);
  void Serve();

  EventLoop& loop_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Job> jobs_;
  size_t busy_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace acceld
