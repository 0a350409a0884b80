#include "backends/host/backend.h"

#include "backends/host/graph.h"
#include "backends/host/machine.h"
#include "backends/host/memory.h"
#include "backends/host/module.h"
#include "backends/host/stream.h"
#include "backends/host/threads.h"
#include "proto/base/limits.h"
#include "proto/posix/memory.h"

namespace acceld::backend::host {
namespace {

// Streams take turns chunk by chunk anyway. A piece is long enough to be streamed, and for the
// threads' meeting at its end not to count.
constexpr uint64_t kPieceBytes = 4 * kStreamingBytes;

class HostDevice final : public Device {
 public:
  HostDevice(const Machine& machine, Workforce& workforce)
      : machine_(machine), workforce_(workforce) {}

  Result<posix::Fd> Allocate(uint64_t size) override { return AllocateMemory(size, machine_); }

  Result<std::unique_ptr<Memory>> Import(int fd, uint64_t size, bool writable) override {
    return ImportMemory(fd, size, writable);
  }

  Result<std::unique_ptr<Memory>> Attach(const Memory& /*foreign*/) override {
    return Fail(Code::kUnimplemented, "the CPU cannot address an accelerator's memory");
  }

  Result<std::unique_ptr<Stream>> CreateStream() override { return host::CreateStream(workforce_); }

  Result<std::unique_ptr<Module>> Load(const Image& image) override { return LoadModule(image); }

  bool Admits(const Work& /*work*/) const override { return true; }

  Result<std::unique_ptr<Graph>> Build(std::span<const Step> steps) override {
    return std::make_unique<HostGraph>(steps);
  }

  uint64_t piece_bytes() const override { return kPieceBytes; }

 private:
  const Machine& machine_;
  Workforce& workforce_;
};

class HostBackend final : public Backend {
 public:
  HostBackend(uint32_t devices, uint64_t bytes) : devices_(devices), bytes_(bytes) {}

  Result<std::vector<DeviceInfo>> Enumerate() override {
    std::vector<DeviceInfo> devices;
    if (devices_ == 0) return devices;
    const uint64_t page = posix::PageBytes();
    const uint64_t bytes =
        bytes_ != 0 ? bytes_ : machine_.MemoryLimit() / 2 / devices_ / page * page;
    const std::string name = machine_.CpuName();
    for (uint32_t i = 0; i < devices_; ++i) {
      devices.push_back({machine_.DeviceUuid(i), name, "", bytes, page});
    }
    return devices;
  }

  Result<std::unique_ptr<Device>> Open(std::string_view uuid) override {
    for (uint32_t i = 0; i < devices_; ++i) {
      if (machine_.DeviceUuid(i) == uuid) return std::make_unique<HostDevice>(machine_, workforce_);
    }
    return Fail(Code::kNotFound, "no host device has the UUID ", Quote(uuid));
  }

 private:
  const uint32_t devices_;
  const uint64_t bytes_;
  const Machine machine_;
  Workforce workforce_{AllowedThreads()};
};

}  // namespace

Result<std::unique_ptr<Backend>> Load(uint32_t devices, uint64_t bytes) {
  if (devices > limits::kDevicesPerVendor) {
    return Fail(Code::kInvalidArgument, "there can be at most ", limits::kDevicesPerVendor,
                " host devices, not ", devices);
  }
  return std::make_unique<HostBackend>(devices, bytes);
}

}  // namespace acceld::backend::host
