// A count of things that a tenant holds in the gateway, kept under a limit.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "proto/base/result.h"

namespace acceld::gateway {

class Allowance {
  struct GiveBack {
    void operator()(Allowance* allowance) const { --allowance->used_; }
  };

 public:
  // Counts for one until it is destroyed.
  using Share = std::unique_ptr<Allowance, GiveBack>;

  // `things` is a plural: "gRPC clients".
  Allowance(uint32_t limit, const char* things) : limit_(limit), things_(things) {}

  Result<Share> Take() {
    uint32_t used = used_;
    do {
      if (used >= limit_) {
        return Fail(Code::kResourceExhausted, "the tenant is at its limit of ", limit_, " ",
                    things_);
      }
    } while (!used_.compare_exchange_weak(used, used + 1));
    return Share(this);
  }

  bool unused() const { return used_ == 0; }

 private:
  const uint32_t limit_;
  const char* const things_;
  std::atomic<uint32_t> used_ = 0;
};

}  // namespace acceld::gateway
