// libacceld's one thread, which starts on first need and then sleeps whenever it has no errand.
// It takes no signals. A forked child leaves its parent's alone, and may start its own.
#pragma once

#include <poll.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "clientlib/src/wait.h"

namespace acceld::client {

inline constexpr std::chrono::milliseconds kBetweenChecks{100};

// Work for the courier, in steps that wait for nothing, so that no errand holds up another.
class Errand : public std::enable_shared_from_this<Errand> {
 public:
  // What lets the next step be taken. The loss of the connection ends the goal too.
  struct Need {
    std::unique_ptr<Goal> goal;
    std::shared_ptr<void> owner;  // Of what the goal refers to.
    bool polling = false;         // Of a device's write, which wakes nobody.
  };

  virtual ~Errand() = default;

  virtual Connection& connection() const = 0;

  // Returns whether there was a step to take.
  virtual bool Step() = 0;
  virtual bool IsIdle() = 0;
  virtual Need NextNeed() = 0;

  // Now and then while the courier polls or is busy, since a device that has faulted writes
  // nothing.
  virtual void CheckDevice() {}
  // These two come from other threads: before a client disconnects, and as the process exits.
  virtual void Flush() {}
  virtual void Abandon() {}
};

class Courier {
 public:
  // Starts it if need be. It is never destroyed.
  static Result<Courier*> Get();
  // Null unless it has been started.
  static Courier* IfStarted() { return instance_.load(); }
  static bool IsThisThread();

  // Serves the errand until it is idle. Call it after each change of what the errand needs.
  void Notify(std::shared_ptr<Errand> errand);

  void ForEachErrand(void (Errand::*call)());

  // Surrounds a use of the caller's memory, and before it the check that the copy still stands.
  class Touch {
   public:
    explicit Touch(Courier& courier) : courier_(courier) { ++courier_.touches_; }
    Touch(const Touch&) = delete;
    ~Touch() { ++courier_.touches_; }

   private:
    Courier& courier_;
  };

  // Waits out a Touch that began before now. So whoever has seen a copy fail can free its memory.
  static void Quiesce();

  // How many streams of this process are held. A driver may keep a lock until they go on, which
  // takes this thread, so it calls the driver only under the mutex, and while there are none.
  struct Holds {
    std::mutex mutex;
    std::atomic<uint64_t> count = 0;
  };
  Holds& holds() { return holds_; }

 private:
  struct Served {
    std::shared_ptr<Errand> errand;
    std::unique_ptr<Watch> watch{};
    bool polling = false;
  };

  explicit Courier(posix::Fd bell) : bell_(std::move(bell)) {}

  [[noreturn]] void Run();
  void TakeNews();
  bool Serve();
  void RetireIdle();
  // Looks for daemons and devices that have gone.
  void CheckAll();
  // Returns false if the errand has something to do after all.
  bool Prepare(Served& served);
  void Sleep(Duration lull);

  static inline std::atomic<Courier*> instance_ = nullptr;

  posix::Fd bell_;
  std::atomic<uint64_t> touches_ = 0;  // Odd during one.
  Holds holds_;

  std::mutex mutex_;
  std::vector<std::shared_ptr<Errand>> errands_;
  std::atomic<bool> news_ = false;
  bool asleep_ = false;

  // The thread's own.
  std::vector<Served> served_;  // The first of errands_.
  std::vector<pollfd> polled_;
  Deadline next_check_;
};

}  // namespace acceld::client
