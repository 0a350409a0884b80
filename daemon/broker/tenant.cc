#include "daemon/broker/tenant.h"

namespace acceld::broker {

Result<Charge> Tenant::TakeDescriptors(uint32_t count) {
  const uint64_t share = (all_.free_descriptors_ + descriptors_) * 3 / 4;
  if (descriptors_ + count > share) {
    return Fail(Code::kResourceExhausted, "the clients, buffers and timelines of tenant ",
                Quote(name_), " use ", descriptors_, " of the ", share,
                " descriptors that it may have: close some, or raise the daemon's RLIMIT_NOFILE");
  }
  descriptors_ += count;
  all_.free_descriptors_ -= count;
  return Charge([this, count] {
    descriptors_ -= count;
    all_.free_descriptors_ += count;
  });
}

}  // namespace acceld::broker
