#include "daemon/gateway/allowance.h"

#include <utility>

namespace acceld::gateway {

Result<Allowance::Share> Allowance::Take(uint64_t amount) {
  const std::lock_guard lock(stock_.mutex_);
  if (amount > limit_ - used_) {
    return Fail(Code::kResourceExhausted, "the tenant ", amount == 1 ? "is at" : "would pass",
                " its limit of ", limit_, " ", things_);
  }
  const uint64_t shared = stock_.Excess(used_ + amount) - stock_.Excess(used_);
  if (shared > stock_.shared_ - stock_.shared_used_) {
    return Fail(Code::kResourceExhausted, "the tenant has ", used_, " ", things_, ", and the ",
                stock_.shared_, " that all tenants share beyond their first ", stock_.assured_,
                " are in use");
  }
  stock_.shared_used_ += shared;
  used_ += amount;
  return Share(this, {amount});
}

void Allowance::Merge(Share& whole, Share part) {
  if (whole) part.get_deleter().amount += std::exchange(whole.get_deleter().amount, 0);
  whole = std::move(part);
}

void Allowance::GiveBack::operator()(Allowance* allowance) const {
  Stock& stock = allowance->stock_;
  const std::lock_guard lock(stock.mutex_);
  stock.shared_used_ -= stock.Excess(allowance->used_) - stock.Excess(allowance->used_ - amount);
  allowance->used_ -= amount;
}

bool Allowance::unused() const {
  const std::lock_guard lock(stock_.mutex_);
  return used_ == 0;
}

}  // namespace acceld::gateway
