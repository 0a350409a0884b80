#include "daemon/gateway/allowance.h"

namespace acceld::gateway {

Result<Allowance::Share> Allowance::Take() {
  const std::lock_guard lock(stock_.mutex_);
  if (used_ == limit_) {
    return Fail(Code::kResourceExhausted, "the tenant is at its limit of ", limit_, " ", things_);
  }
  if (used_ >= stock_.assured_) {
    if (stock_.shared_used_ == stock_.shared_) {
      return Fail(Code::kResourceExhausted, "the tenant has ", used_, " ", things_, ", and the ",
                  stock_.shared_, " that all tenants share beyond their first ", stock_.assured_,
                  " are in use");
    }
    ++stock_.shared_used_;
  }
  ++used_;
  return Share(this);
}

void Allowance::GiveBack::operator()(Allowance* allowance) const {
  Stock& stock = allowance->stock_;
  const std::lock_guard lock(stock.mutex_);
  if (--allowance->used_ >= stock.assured_) --stock.shared_used_;
}

bool Allowance::unused() const {
  const std::lock_guard lock(stock_.mutex_);
  return used_ == 0;
}

}  // namespace acceld::gateway
