// Modules and kernels in the client. They never change, so they are safe across threads.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "clientlib/src/client.h"

namespace acceld::client {

class Module {
 public:
  static Result<std::shared_ptr<const Module>> Load(Client& client, const char* device,
                                                    std::span<const std::byte> image);
  static Result<std::shared_ptr<const Module>> LoadFile(Client& client, const char* device,
                                                        const char* path);

  Module(std::unique_ptr<Hold> hold, std::string device, uint64_t worker)
      : hold_(std::move(hold)), device_(std::move(device)), worker_(worker) {}

  Connection& connection() const { return hold_->client().connection(); }
  Handle handle() const { return hold_->handle(); }
  const std::string& device() const { return device_; }
  std::string_view vendor() const { return VendorOf(device_); }
  uint64_t worker() const { return worker_; }

 private:
  std::unique_ptr<Hold> hold_;
  std::string device_;
  uint64_t worker_;
};

// A kernel as one vendor has it.
struct Incarnation {
  // The same failure, as one of this kernel's.
  Status Blame(const Status& status) const {
    return status.ok() ? status : status.In(Cat("kernel ", Quote(name)));
  }
  Status Lost() const;

  std::shared_ptr<const Module> module;
  std::string name;
  uint32_t index;
  Signature signature;
};

class Kernel {
 public:
  static Result<Kernel> Find(std::shared_ptr<const Module> module, const char* name);

  // Takes on the incarnations of `other`, which are for other vendors.
  Status Combine(const Kernel& other);

  Connection& connection() const { return first().module->connection(); }
  // The one that names the kernel before a device is known.
  const Incarnation& first() const { return incarnations_.front(); }
  std::span<const Incarnation> incarnations() const { return incarnations_; }

  Result<const Incarnation*> For(std::string_view device) const;

 private:
  explicit Kernel(Incarnation only) : incarnations_{std::move(only)} {}

  const Incarnation* OfVendor(std::string_view vendor) const;

  std::vector<Incarnation> incarnations_;
};

}  // namespace acceld::client
