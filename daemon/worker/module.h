// A client's code: loaded on one device at once, and on the vendor's others when first needed.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "daemon/worker/context.h"

namespace acceld::worker {

class Module : public std::enable_shared_from_this<Module> {
 public:
  struct Found {
    uint32_t index;
    Signature signature;
  };

  // `file` is the client's memfd, with the image.
  static void Load(Context& context, DeviceIndex device, posix::Fd file,
                   absl::AnyInvocable<void(Result<std::shared_ptr<Module>>)> done);

  // Unloads off the ring thread.
  ~Module();

  void Find(const std::string& name, absl::AnyInvocable<void(Result<Found>)> done);

  // Of a kernel that Find has found: `kernel "scale"`. It lasts as long as the module.
  Result<const std::string*> Title(uint64_t index) const;

  // Needs Title(index). Null while it is being loaded there.
  Result<const backend::Kernel*> KernelOn(DeviceIndex device, uint64_t index);

 private:
  class Loader;
  struct Entry {
    std::string name;
    std::string title;
    std::map<DeviceIndex, Pending<const backend::Kernel*>> on_device;
  };

  Module(Context& context, DeviceIndex device, std::shared_ptr<Loader> loader)
      : context_(context), device_(device), loader_(std::move(loader)) {}

  Result<Found> Remember(const std::string& name, const backend::Kernel& kernel);

  Context& context_;
  DeviceIndex device_;
  std::shared_ptr<Loader> loader_;
  std::deque<Entry> kernels_;
  absl::flat_hash_map<std::string, uint32_t> indices_;
};

}  // namespace acceld::worker
