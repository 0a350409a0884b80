#include "daemon/common/offload.h"

#include "proto/base/limits.h"

namespace acceld {

Offload::~Offload() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  arrived_.notify_all();
}

void Offload::Enqueue(Job job) {
  std::unique_lock lock(mutex_);
  jobs_.push_back(std::move(job));
  if (busy_ + jobs_.size() > threads_.size() && threads_.size() < limits::kBlockingThreads) {
    try {
      threads_.emplace_back([this] { Serve(); });
    } catch (const std::system_error&) {
      // At the system's limit the threads that exist take the job, later.
      if (threads_.empty()) throw;
    }
  }
  lock.unlock();
  arrived_.notify_one();
}

void Offload::Serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    arrived_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    ++busy_;
    lock.unlock();
    Task then = std::exchange(job, nullptr)();
    lock.lock();
    --busy_;
    lock.unlock();
    loop_.Post(std::move(then));
    lock.lock();
  }
}

}  // namespace acceld
