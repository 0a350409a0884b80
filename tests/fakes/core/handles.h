// The objects behind a fake driver's handles. No handle is issued twice, so stale ones are caught.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "tests/fakes/core/refusal.h"

namespace acceld::fake {

template <typename Handle, typename Object>
class Handles {
 public:
  // A bad handle is a Breach with this error.
  explicit Handles(int error) : error_(error) {}

  Handle Add(std::shared_ptr<Object> object) {
    const std::lock_guard lock(mutex_);
    const auto handle = __builtin_bit_cast(Handle, ++last_);
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  std::shared_ptr<Object> Get(Handle handle) {
    const std::lock_guard lock(mutex_);
    return Find(handle)->second;
  }

  std::shared_ptr<Object> Remove(Handle handle) {
    const std::lock_guard lock(mutex_);
    return std::move(objects_.extract(Find(handle)).mapped());
  }

  std::vector<std::shared_ptr<Object>> All() {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<Object>> all;
    all.reserve(objects_.size());
    for (const auto& [handle, object] : objects_) all.push_back(object);
    return all;
  }

 private:
  auto Find(Handle handle) {
    const auto found = objects_.find(handle);
    Require(found != objects_.end(), "the handle is null, destroyed or of another kind", error_);
    return found;
  }

  int error_;
  std::mutex mutex_;
  uint64_t last_ = reinterpret_cast<uintptr_t>(this) << 16;
  std::map<Handle, std::shared_ptr<Object>> objects_;
};

}  // namespace acceld::fake
