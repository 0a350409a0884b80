#include "backends/gpu/pins.h"

namespace acceld::backend::gpu {
namespace {

void* PointerTo(const Memory& host) { return reinterpret_cast<void*>(host.address()); }

}  // namespace

class Pins::Pinned final : public Memory {
 public:
  Pinned(Pins& pins, const Memory& host, Address address)
      : Memory(address, host.size(), host.writable()), pins_(pins), host_(PointerTo(host)) {}
  Pinned(const Pinned&) = delete;
  ~Pinned() override { pins_.Release(host_); }

  // The GPU's address for it need not be the CPU's.
  bool on_host() const override { return false; }

 private:
  Pins& pins_;
  void* host_;
};

Result<std::unique_ptr<Memory>> Pins::Pin(const std::shared_ptr<const Context>& context,
                                          const Memory& host) {
  TRY(Acquire(context, host));
  const Result<Address> address = context->AddressOfPinned(PointerTo(host));
  if (!address.ok()) Release(PointerTo(host));
  return std::make_unique<Pinned>(*this, host, TRY(address));
}

Status Pins::Acquire(const std::shared_ptr<const Context>& context, const Memory& host) {
  const std::lock_guard lock(mutex_);
  if (const auto found = registrations_.find(PointerTo(host)); found != registrations_.end()) {
    ++found->second.users;
    return {};
  }
  TRY(context->Pin(PointerTo(host), host.size(), host.writable()));
  registrations_.emplace(PointerTo(host), Registration{context, 1});
  return {};
}

void Pins::Release(void* host) {
  const std::lock_guard lock(mutex_);
  Registration& registration = registrations_.at(host);
  if (--registration.users > 0) return;
  registration.context->Unpin(host).Ignore();
  registrations_.erase(host);
}

}  // namespace acceld::backend::gpu
