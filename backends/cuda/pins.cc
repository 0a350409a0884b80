#include "backends/cuda/pins.h"

namespace acceld::backend::cuda {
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

Result<std::unique_ptr<Memory>> Pins::Pin(const std::shared_ptr<const gpu::Context>& context,
                                          const Memory& host) {
  TRY(Acquire(context, host));
  const Result<Address> address = context->AddressOfPinned(PointerTo(host));
  if (!address.ok()) Release(PointerTo(host));
  return std::make_unique<Pinned>(*this, host, TRY(address));
}

Status Pins::Acquire(const std::shared_ptr<const gpu::Context>& context, const Memory& host) {
  std::unique_lock lock(mutex_);
  settled_.wait(lock, [&] {
    const auto found = registrations_.find(PointerTo(host));
    return found == registrations_.end() || found->second.users > 0;
  });
  const auto [entry, is_new] = registrations_.emplace(PointerTo(host), Registration{context, 0});
  Status status;
  if (is_new) {
    lock.unlock();
    status = context->Pin(PointerTo(host), host.size(), host.writable());
    lock.lock();
    settled_.notify_all();
  }
  if (status.ok()) {
    ++entry->second.users;
  } else {
    registrations_.erase(entry);
  }
  return status;
}

void Pins::Release(void* host) {
  std::unique_lock lock(mutex_);
  Registration& registration = registrations_.at(host);
  if (--registration.users > 0) return;
  lock.unlock();
  registration.context->Unpin(host).Ignore();
  lock.lock();
  registrations_.erase(host);
  settled_.notify_all();
}

}  // namespace acceld::backend::cuda
