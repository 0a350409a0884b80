// A client that runs the kernels of tests/kernels, and what `mix` does to bytes.
#pragma once

#include <acceld/acceld.hpp>
#include <atomic>
#include <set>
#include <string>
#include <vector>

#include "tests/support/bytes.h"
#include "tests/support/daemon.h"

namespace acceld::testing {

inline std::string VendorOfDevice(const std::string& device) {
  return device.substr(0, device.find(':'));
}

struct Coder {
  // It has a module for each vendor among `devices`, and a queue on the first of them.
  Coder(const Daemon& daemon, const std::vector<std::string>& devices,
        ConnectOptions options = {.kernels = true}) {
    options.dir = daemon.dir();
    client = connect(options);
    queue = client.queue(devices.front());
    std::set<std::string> vendors;
    for (const std::string& device : devices) {
      const std::string vendor = VendorOfDevice(device);
      if (!vendors.insert(vendor).second) continue;
      modules.push_back(
          client.load_module_file(device, BuiltPath("tests/kernels/" + vendor + ".module")));
    }
  }

  // With an incarnation for each.
  Kernel operator[](const std::string& name) const {
    std::vector<Kernel> kernels;
    kernels.reserve(modules.size());
    for (const Module& module : modules) kernels.push_back(module.kernel(name));
    return Kernel::combine(kernels);
  }

  Client client;
  Queue queue;
  std::vector<Module> modules;
};

inline void ReferenceMix(Bytes& dst, const Bytes& src, uint32_t salt) {
  for (size_t i = 0; i < dst.size(); ++i) {
    dst[i] = static_cast<std::byte>(static_cast<uint64_t>(dst[i]) * 31 +
                                    static_cast<uint64_t>(src[i]) + salt + i);
  }
}

// Words of host memory by which `meet` kernels and the test signal each other.
class Flags {
 public:
  explicit Flags(const Client& client)
      : buffer_(client.allocate("host:0", 4096)), mapping_(buffer_.map()) {}

  View operator[](size_t index) const { return buffer_.view(64 * index, sizeof(uint32_t)); }

  std::string Token() const { return buffer_.export_token({.writable = true}); }

  void Set(size_t index) const { Word(index).store(1); }
  bool IsSet(size_t index) const { return Word(index).load() != 0; }
  bool Await(size_t index) const {
    return Eventually([&] { return IsSet(index); });
  }

 private:
  std::atomic_ref<uint32_t> Word(size_t index) const {
    return std::atomic_ref(*reinterpret_cast<uint32_t*>(mapping_.data() + 64 * index));
  }

  Buffer buffer_;
  Mapping mapping_;
};

}  // namespace acceld::testing
