// Counts of the things that tenants hold in the gateway, kept under limits. Safe across threads.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "proto/base/result.h"

namespace acceld::gateway {

// All tenants' supply of one kind of thing. Each has its first few whatever the others hold, so the
// total is bounded and yet nobody can take the last.
class Stock {
 public:
  Stock(uint64_t assured, uint64_t shared) : assured_(assured), shared_(shared) {}

 private:
  friend class Allowance;

  // How much of a tenant's `used` comes out of what all share.
  uint64_t Excess(uint64_t used) const { return used > assured_ ? used - assured_ : 0; }

  const uint64_t assured_;
  const uint64_t shared_;
  std::mutex mutex_;  // Also for the counts of its allowances.
  uint64_t shared_used_ = 0;
};

// One tenant's part of a stock.
class Allowance {
  struct GiveBack {
    void operator()(Allowance* allowance) const;
    uint64_t amount;
  };

 public:
  // Counts for its amount until it is destroyed.
  using Share = std::unique_ptr<Allowance, GiveBack>;

  // `things` is a plural: "gRPC clients".
  Allowance(uint64_t limit, const char* things, Stock& stock)
      : limit_(limit), things_(things), stock_(stock) {}
  // Of things that only the tenant's own limit bounds.
  Allowance(uint64_t limit, const char* things)
      : limit_(limit),
        things_(things),
        own_stock_(std::make_unique<Stock>(limit, 0)),
        stock_(*own_stock_) {}

  Result<Share> Take(uint64_t amount = 1);
  // Makes `part` a part of `whole`, which is empty or of the same allowance.
  static void Merge(Share& whole, Share part);
  bool unused() const;

 private:
  const uint64_t limit_;
  const char* const things_;
  const std::unique_ptr<Stock> own_stock_;
  Stock& stock_;
  uint64_t used_ = 0;
};

}  // namespace acceld::gateway
