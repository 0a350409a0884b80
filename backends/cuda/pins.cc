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

Result<std::unique_ptr<Memory>> Pins::Pin(const std::shared_ptr<const Context>& context,
                                          const Memory& host) {
  TRY(Acquire(context, host));
  CUdeviceptr address = 0;
  const Status found =
      CUDA_CALL_IN(*context, cuMemHostGetDevicePointer, &address, PointerTo(host), 0);
  auto pinned = std::make_unique<Pinned>(*this, host, address);
  TRY(found);
  return pinned;
}

Status Pins::Acquire(const std::shared_ptr<const Context>& context, const Memory& host) {
  const std::lock_guard lock(mutex_);
  if (const auto found = registrations_.find(PointerTo(host)); found != registrations_.end()) {
    ++found->second.users;
    return {};
  }
  const unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                         (host.writable() ? 0 : CU_MEMHOSTREGISTER_READ_ONLY);
  TRY(CUDA_CALL_IN(*context, cuMemHostRegister, PointerTo(host), host.size(), flags));
  registrations_.emplace(PointerTo(host), Registration{context, 1});
  return {};
}

void Pins::Release(void* host) {
  const std::lock_guard lock(mutex_);
  Registration& registration = registrations_.at(host);
  if (--registration.users > 0) return;
  CUDA_CALL_IN(*registration.context, cuMemHostUnregister, host).Ignore();
  registrations_.erase(host);
}

}  // namespace acceld::backend::cuda
