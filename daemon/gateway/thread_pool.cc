#include "daemon/gateway/thread_pool.h"

#include <system_error>
#include <thread>
#include <utility>

namespace acceld::gateway {
namespace {

constexpr size_t kMostSpareThreads = 8;

}  // namespace

ThreadPool::~ThreadPool() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
  changed_.wait(lock, [this] { return threads_ == 0; });
}

Status ThreadPool::Start(std::function<void()> task) {
  std::unique_lock lock(mutex_);
  if (spare_ == tasks_.size()) {
    try {
      std::thread(&ThreadPool::Work, this).detach();
    } catch (const std::system_error& error) {
      return Fail(Code::kResourceExhausted, "the gateway cannot start a thread: ", error.what());
    }
    ++threads_;
    ++spare_;
  }
  tasks_.push_back(std::move(task));
  lock.unlock();
  changed_.notify_one();
  return {};
}

void ThreadPool::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return closing_ || !tasks_.empty(); });
    --spare_;
    if (tasks_.empty()) break;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
    if (spare_ >= tasks_.size() + kMostSpareThreads) break;
    ++spare_;
  }
  --threads_;
  if (closing_) changed_.notify_all();
}

}  // namespace acceld::gateway
