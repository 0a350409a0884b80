// Things that are costly to make and serve one thread at a time, kept between uses.
#pragma once

#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace acceld::client {

template <typename T>
class Shelf {
 public:
  std::optional<T> Take() {
    const std::lock_guard lock(mutex_);
    if (items_.empty()) return std::nullopt;
    std::optional<T> item(std::move(items_.back()));
    items_.pop_back();
    return item;
  }

  void Put(T item) {
    const std::lock_guard lock(mutex_);
    items_.push_back(std::move(item));
  }

  size_t size() {
    const std::lock_guard lock(mutex_);
    return items_.size();
  }

 private:
  std::mutex mutex_;
  std::vector<T> items_;
};

}  // namespace acceld::client
