#include "backends/host/machine.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <fstream>
#include <limits>
#include <sstream>

#include "proto/base/sizes.h"

namespace acceld::backend::host {
namespace {

namespace fs = std::filesystem;

// What follows `key` and its separators, on the first line that starts so. Empty if none does.
std::string Field(const fs::path& path, const std::string& key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    const size_t value = line.find_first_not_of(" \t:", key.size());
    if (value > key.size() && value != std::string::npos) return line.substr(value);
  }
  return "";
}

uint64_t Number(const fs::path& path, const std::string& key) {
  return std::strtoull(Field(path, key).c_str(), nullptr, 10);
}

bool ListsMemory(const std::string& names) {
  return Cat(',', names, ',').find(",memory,") != std::string::npos;
}

// This process's cgroup in the unified hierarchy, or in version 1's memory hierarchy.
fs::path OwnCgroup(const fs::path& root, bool unified) {
  std::ifstream file(root / "proc/self/cgroup");
  std::string id, controllers, path;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    if (unified ? controllers.empty() : ListsMemory(controllers)) return path;
  }
  return "/";
}

// FNV-1a. Unlike std::hash it is the same in every build.
uint64_t Hash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

}  // namespace

Machine::Machine(fs::path root) : root_(std::move(root)) { FindCgroups(); }

void Machine::FindCgroups() {
  std::ifstream mounts(root_ / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::string skipped, top, mount_point, type, options;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> mount_point;
    std::istringstream(line.substr(line.find(" - ") + 2)) >> type >> skipped >> options;
    const bool unified = type == "cgroup2";
    if (!unified && !(type == "cgroup" && ListsMemory(options))) continue;

    // In a container the mount shows only the hierarchy below `top`.
    const fs::path below = OwnCgroup(root_, unified).lexically_relative(top);
    if (below.empty() || *below.begin() == "..") continue;
    const fs::path folder = root_ / fs::path(mount_point).relative_path();
    Cgroup cgroup = unified ? Cgroup{folder, "memory.max", "anon", "shmem"}
                            : Cgroup{folder, "memory.limit_in_bytes", "total_rss", "total_shmem"};
    cgroups_.push_back(cgroup);
    for (const fs::path& step : below) {
      cgroup.folder /= step;
      if (step != ".") cgroups_.push_back(cgroup);
    }
  }
}

uint64_t Machine::Cgroup::Limit() const {
  uint64_t bytes = 0;
  // No file, or the word "max", is no limit.
  return std::ifstream(folder / limit_file) >> bytes ? bytes : std::numeric_limits<uint64_t>::max();
}

std::string Machine::CpuName() const {
  const std::string name = Field(root_ / "proc/cpuinfo", "model name");
  return name.empty() ? "CPU" : name;
}

std::string Machine::DeviceUuid(uint32_t index) const {
  std::string identity;
  if (!(std::ifstream(root_ / "etc/machine-id") >> identity)) {
    std::ifstream(root_ / "proc/sys/kernel/hostname") >> identity;
  }
  // The machine's id is confidential, so only a digest of half its length shows.
  const uint64_t digest = Hash(Cat("acceld ", identity));
  char text[48];
  std::snprintf(text, sizeof text, "HOST-%08" PRIx64 "-%04" PRIx64 "-8000-8%03" PRIx64 "-%012x",
                digest >> 32, digest >> 16 & 0xffff, digest >> 4 & 0xfff, index);
  return text;
}

uint64_t Machine::MemoryLimit() const {
  uint64_t limit = Number(root_ / "proc/meminfo", "MemTotal") * kKiB;
  for (const Cgroup& cgroup : cgroups_) limit = std::min(limit, cgroup.Limit());
  return limit;
}

uint64_t Machine::MemoryLeft() const {
  const fs::path meminfo = root_ / "proc/meminfo";
  const uint64_t total = Number(meminfo, "MemTotal") * kKiB;
  uint64_t left = (Number(meminfo, "MemAvailable") + Number(meminfo, "SwapFree")) * kKiB;
  for (const Cgroup& cgroup : cgroups_) {
    const uint64_t limit = cgroup.Limit();
    if (limit >= total) continue;
    // The rest of what it uses is mostly page cache, which gives way.
    const fs::path stat = cgroup.folder / "memory.stat";
    const uint64_t held = Number(stat, cgroup.anonymous_key) + Number(stat, cgroup.shared_key);
    left = std::min(left, limit - std::min(limit, held));
  }
  return left;
}

}  // namespace acceld::backend::host
