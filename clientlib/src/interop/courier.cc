#include "clientlib/src/interop/courier.h"

#include <pthread.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <thread>

namespace acceld::client {
namespace {

using namespace std::chrono_literals;

// Polling sleeps for a part of the time that it has waited, so it is late by at most that part.
constexpr int kNapsInLull = 8;
constexpr Duration kShortestNap = 10us;
constexpr Duration kLongestNap = 1ms;
constexpr Duration kTimerSlack = 2us;

thread_local bool is_courier = false;

// A new thread inherits the mask. Faults stay, since the application may handle them.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

Result<Courier*> Courier::Get() {
  if (Courier* courier = IfStarted()) [[likely]]
    return courier;
  static std::mutex starting;
  [[maybe_unused]] static const int kRegistered =
      pthread_atfork([] { starting.lock(); }, [] { starting.unlock(); },
                     [] {
                       instance_ = nullptr;
                       starting.unlock();
                     });
  const std::lock_guard lock(starting);
  if (Courier* courier = IfStarted()) return courier;

  std::unique_ptr<Courier> courier(new Courier(TRY(shm::Doorbell::Create())));
  const SignalsBlocked blocked;
  pthread_t thread{};
  const auto run = [](void* self) -> void* { static_cast<Courier*>(self)->Run(); };
  if (const int error = pthread_create(&thread, nullptr, run, courier.get()); error != 0) {
    return posix::ErrnoStatus("cannot start a thread", error);
  }
  pthread_setname_np(thread, "acceld-courier");
  pthread_detach(thread);
  return instance_ = courier.release();
}

bool Courier::IsThisThread() { return is_courier; }

void Courier::Notify(std::shared_ptr<Errand> errand) {
  std::unique_lock lock(mutex_);
  if (std::find(errands_.begin(), errands_.end(), errand) == errands_.end()) {
    errands_.push_back(std::move(errand));
  }
  news_ = true;
  if (!std::exchange(asleep_, false)) return;
  lock.unlock();
  eventfd_write(bell_.get(), 1);
}

void Courier::ForEachErrand(void (Errand::*call)()) {
  std::unique_lock lock(mutex_);
  const std::vector<std::shared_ptr<Errand>> errands = errands_;
  lock.unlock();
  for (const auto& errand : errands) (*errand.*call)();
}

void Courier::Quiesce() {
  const Courier* courier = IfStarted();
  if (courier == nullptr) return;
  const uint64_t seen = courier->touches_;
  while (seen % 2 != 0 && courier->touches_ == seen) std::this_thread::sleep_for(kShortestNap);
}

void Courier::Run() {
  prctl(PR_SET_TIMERSLACK, kTimerSlack.count());
  is_courier = true;
  const auto serve = [this] { return Serve(); };
  while (true) {
    while (Serve() ||
           (!served_.empty() && served_.back().errand->connection().spinner().Spin(serve))) {
      if (Clock::now() < next_check_) continue;
      RetireIdle();
      CheckAll();
    }
    const Deadline start = Clock::now();
    do {
      RetireIdle();
      const Deadline now = Clock::now();
      if (now < next_check_) {
        Sleep(now - start);
      } else {
        CheckAll();  // What it finds is served before any sleep.
      }
    } while (!Serve());
  }
}

void Courier::TakeNews() {
  const std::lock_guard lock(mutex_);
  news_ = false;
  for (size_t i = served_.size(); i < errands_.size(); ++i) served_.push_back({errands_[i]});
}

bool Courier::Serve() {
  const bool news = news_;
  if (news) TakeNews();
  bool stepped = news;
  for (Served& served : served_) {
    if (!served.errand->Step()) continue;
    stepped = true;
    served.watch = nullptr;
  }
  return stepped;
}

void Courier::RetireIdle() {
  // An errand's end may take requests to the daemon, so it comes after the lock is let go.
  std::vector<Served> retired;
  const std::lock_guard lock(mutex_);
  for (size_t i = served_.size(); i-- > 0;) {
    if (!served_[i].errand->IsIdle()) continue;
    retired.push_back(std::move(served_[i]));
    served_.erase(served_.begin() + static_cast<ptrdiff_t>(i));
    errands_.erase(errands_.begin() + static_cast<ptrdiff_t>(i));
  }
}

void Courier::CheckAll() {
  for (const Served& served : served_) {
    served.errand->connection().Probe().Ignore();
    served.errand->CheckDevice();
  }
  next_check_ = Clock::now() + kBetweenChecks;
}

bool Courier::Prepare(Served& served) {
  Connection& connection = served.errand->connection();
  Errand::Need need = served.errand->NextNeed();
  served.polling = need.polling;
  if (!need.goal) {
    served.watch = nullptr;
    return true;
  }
  if (!served.watch) {
    Result<shm::Waiter> waiter = shm::Waiter::Create(need.goal->doorbell(), connection.notices());
    // With no descriptor to spare, it polls.
    served.polling |= !waiter.ok();
    if (!waiter.ok()) return connection.Probe().ok();
    served.watch = std::make_unique<Watch>(std::move(need.owner), connection, std::move(need.goal),
                                           *std::move(waiter));
  }
  const Result<bool> reached = served.watch->Check();
  if (reached.ok() && !*reached) return true;
  served.watch = nullptr;
  return false;
}

void Courier::Sleep(Duration lull) {
  polled_.assign(1, {bell_.get(), POLLIN, 0});
  bool polling = false;
  for (Served& served : served_) {
    if (!Prepare(served)) return;
    if (served.watch) polled_.push_back({served.watch->fd(), POLLIN, 0});
    polling |= served.polling;
  }
  std::unique_lock lock(mutex_);
  if (news_) return;
  asleep_ = true;
  lock.unlock();

  const timespec nap{0, std::clamp(lull / kNapsInLull, kShortestNap, kLongestNap).count()};
  ppoll(polled_.data(), polled_.size(), polling ? &nap : nullptr, nullptr);
  eventfd_t rings = 0;
  if (polled_.front().revents != 0) eventfd_read(bell_.get(), &rings);
  lock.lock();
  asleep_ = false;
}

}  // namespace acceld::client
