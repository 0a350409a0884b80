// Tenants, and their shares of what the broker has only so much of.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>

#include "daemon/common/event_loop.h"
#include "proto/base/limits.h"

namespace acceld::broker {

// Gives back what was taken when destroyed.
using Charge = Undo;

inline Charge Count(uint64_t& total, uint64_t amount) {
  total += amount;
  return Charge([&total, amount] { total -= amount; });
}

// How many of something one holder may have.
class Allowance {
 public:
  // For messages: "a client" may have so many "queues".
  Allowance(const char* holder, const char* things, uint64_t limit)
      : holder_(holder), things_(things), limit_(limit) {}
  Allowance(const Allowance&) = delete;

  uint64_t used() const { return used_; }

  Result<Charge> Take(uint64_t amount = 1) {
    if (amount <= limit_ - used_) return Count(used_, amount);
    return Fail(Code::kResourceExhausted, holder_, " may have at most ", limit_, " ", things_);
  }

 private:
  const char* holder_;
  const char* things_;
  uint64_t limit_;
  uint64_t used_ = 0;
};

class Tenants;

// The unit of trust. It lives as long as the broker.
class Tenant {
 public:
  Tenant(Tenants& all, std::string name) : all_(all), name_(std::move(name)) {}

  const std::string& name() const { return name_; }

  // A tenant gets three quarters of what the others leave, so it never takes the last.
  Result<Charge> TakeDescriptors(uint32_t count);

  Allowance handles{"a tenant", "open handles", limits::kHandlesPerTenant};
  Allowance queues{"a tenant", "queues", limits::kQueuesPerTenant};
  Allowance workers{"a tenant", "workers for clients with kernels, or groups of them",
                    limits::kWorkersPerTenant};
  Allowance program_bytes{"a tenant", "bytes of modules and finalized graphs",
                          limits::kProgramBytesPerTenant};
  Allowance names{"a tenant", "names", limits::kNamesPerTenant};
  Allowance fresh_tokens{"a tenant", "tokens that nobody has opened yet",
                         limits::kFreshTokensPerTenant};

 private:
  Tenants& all_;
  std::string name_;
  uint64_t descriptors_ = 0;
};

class Tenants {
 public:
  // `descriptors` is how many the broker can hold on behalf of all of them.
  explicit Tenants(uint64_t descriptors) : free_descriptors_(descriptors) {}

  Tenant& Of(uid_t uid) { return by_uid_.try_emplace(uid, *this, Cat(uid)).first->second; }

 private:
  friend class Tenant;
  std::map<uid_t, Tenant> by_uid_;
  uint64_t free_descriptors_;
};

}  // namespace acceld::broker
