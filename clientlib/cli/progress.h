// A progress bar on standard error, if that is a terminal. It leaves no trace when destroyed.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "proto/base/clock.h"

namespace acceld::cli {

class Progress {
 public:
  // Without a total it only counts.
  explicit Progress(std::optional<uint64_t> total_bytes, bool wanted = true);
  ~Progress();

  // Safe across threads.
  void Advance(uint64_t bytes);

 private:
  void Draw() const;

  const std::optional<uint64_t> total_;
  const bool shown_;
  const Deadline start_ = Clock::now();
  std::mutex mutex_;
  uint64_t done_ = 0;
  Deadline next_draw_;
};

}  // namespace acceld::cli
