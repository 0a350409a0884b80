// Why a timeline or queue failed, in one word of shared memory so that the first cause wins.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "proto/base/result.h"

namespace acceld::shm {

enum class Cause : uint8_t {
  kSignallerDied = 1,
  kWorkerDied = 2,
  kNoSignaller = 3,
  kClientEnded = 4,
  kCommandFailed = 5,
};

struct Failure {
  Cause cause;
  Code code = Code::kAborted;
  uint32_t pid = 0;  // Of the process that died, if known.

  Status ToStatus() const;
};

class FailureCell {
 public:
  // Does nothing if there is a failure already.
  void Set(Failure failure) {
    uint64_t none = 0;
    word_.compare_exchange_strong(none, uint64_t{failure.pid} << 32 |
                                            static_cast<uint64_t>(failure.code) << 8 |
                                            static_cast<uint64_t>(failure.cause));
  }

  // Safe whatever another process has written there.
  std::optional<Failure> Get() const {
    const uint64_t word = word_.load();
    if (word == 0) [[likely]]
      return std::nullopt;
    return Failure{static_cast<Cause>(word & 0xff), FailureCode(word >> 8 & 0xff),
                   static_cast<uint32_t>(word >> 32)};
  }

 private:
  std::atomic<uint64_t> word_;
};

}  // namespace acceld::shm
