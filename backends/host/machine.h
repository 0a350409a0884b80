// What the kernel says about this machine's processor and memory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace acceld::backend::host {

class Machine {
 public:
  // Reads /proc, /sys and /etc under `root`.
  explicit Machine(std::filesystem::path root = "/");

  std::string CpuName() const;

  // Differs between machines and between indices, and survives a reboot.
  std::string DeviceUuid(uint32_t index) const;

  // The least of RAM and the limits of this process's cgroup and its ancestors.
  uint64_t MemoryLimit() const;

  // How much more this process could commit now before the kernel starts killing.
  uint64_t MemoryLeft() const;

 private:
  // A folder, and the names that its version of cgroups uses.
  struct Cgroup {
    std::filesystem::path folder;
    const char* limit_file;
    const char* anonymous_key;
    const char* shared_key;

    uint64_t Limit() const;
  };

  void FindCgroups();

  std::filesystem::path root_;
  std::vector<Cgroup> cgroups_;
};

}  // namespace acceld::backend::host
