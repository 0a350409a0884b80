#include "daemon/worker/module.h"

#include <mutex>

#include "daemon/worker/parcel.h"

namespace acceld::worker {

// The part that threads other than the ring thread use. Its calls block.
class Module::Loader {
 public:
  explicit Loader(Parcel parcel) : parcel_(std::move(parcel)) {}

  Status LoadOn(backend::Device& device) {
    const std::lock_guard lock(mutex_);
    std::unique_ptr<backend::Module>& module = loaded_[&device].module;
    if (!module) module = TRY(device.Load(parcel_.image()));
    return {};
  }

  Result<const backend::Kernel*> Find(backend::Device& device, const std::string& name) {
    TRY(LoadOn(device));
    const std::lock_guard lock(mutex_);
    Loaded& loaded = loaded_[&device];
    if (!loaded.kernels.contains(name)) {
      std::unique_ptr<backend::Kernel> kernel = TRY(loaded.module->Find(name));
      loaded.kernels[name] = std::move(kernel);
    }
    return loaded.kernels[name].get();
  }

 private:
  struct Loaded {
    std::unique_ptr<backend::Module> module;
    absl::flat_hash_map<std::string, std::unique_ptr<backend::Kernel>> kernels;
  };

  Parcel parcel_;
  std::mutex mutex_;
  std::map<const backend::Device*, Loaded> loaded_;
};

void Module::Load(Context& context, DeviceIndex device, posix::Fd file,
                  absl::AnyInvocable<void(Result<std::shared_ptr<Module>>)> done) {
  using LoaderPtr = std::shared_ptr<Loader>;
  context.OnDevice(
      device,
      [file = std::move(file)](backend::Device& opened) mutable -> Result<LoaderPtr> {
        auto loader = std::make_shared<Loader>(TRY(Parcel::Open(std::move(file))));
        TRY(loader->LoadOn(opened));
        return loader;
      },
      [&context, device, done = std::move(done)](Result<LoaderPtr> loader) mutable {
        if (!loader.ok()) return done(loader.status());
        done(std::shared_ptr<Module>(new Module(context, device, *std::move(loader))));
      });
}

Module::~Module() { context_.offload.Destroy(std::move(loader_), nullptr); }

void Module::Find(const std::string& name, absl::AnyInvocable<void(Result<Found>)> done) {
  context_.OnDevice(
      device_,
      [loader = loader_, name](backend::Device& opened) { return loader->Find(opened, name); },
      [self = shared_from_this(), name,
       done = std::move(done)](const Result<const backend::Kernel*>& kernel) mutable {
        done(kernel.ok() ? self->Remember(name, **kernel) : kernel.status());
      });
}

Result<Module::Found> Module::Remember(const std::string& name, const backend::Kernel& kernel) {
  if (!indices_.contains(name)) {
    if (kernels_.size() == limits::kKernelsPerModule) {
      return Fail(Code::kResourceExhausted, "at most ", limits::kKernelsPerModule,
                  " of a module's kernels can be used");
    }
    indices_[name] = kernels_.size();
    kernels_.push_back({name, Cat("kernel ", Quote(name))});
    kernels_.back().on_device[device_] = {true, &kernel};
  }
  return Found{indices_[name], kernel.signature()};
}

Result<const std::string*> Module::Title(uint64_t index) const {
  if (index < kernels_.size()) return &kernels_[index].title;
  return Fail(Code::kInvalidArgument, "the module has no kernel number ", index);
}

Result<const backend::Kernel*> Module::KernelOn(DeviceIndex device, uint64_t index) {
  Entry& entry = kernels_[index];
  const Devices& devices = context_.devices;
  if (device != device_ && devices.vendor(device) != devices.vendor(device_)) {
    return Fail(Code::kInvalidArgument, "it is for ", devices.vendor(device_), ", not for ",
                devices.id(device));
  }
  // Reach keeps the module alive while this runs.
  const auto find = [loader = loader_.get(), &name = entry.name](backend::Device& opened) {
    return loader->Find(opened, name);
  };
  const backend::Kernel** kernel =
      TRY(context_.Reach(entry.on_device[device], *this, device, find));
  return kernel == nullptr ? nullptr : *kernel;
}

}  // namespace acceld::worker
