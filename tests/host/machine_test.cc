#include "backends/host/machine.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "proto/base/sizes.h"
#include "tests/support/process.h"

namespace acceld::backend::host {
namespace {

class MachineTest : public ::testing::Test {
 protected:
  MachineTest() {
    Write("proc/meminfo", "MemTotal: 16777216 kB\nMemAvailable: 8388608 kB\nSwapFree: 1048576 kB");
  }

  void Write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories((root_.path() / path).parent_path());
    std::ofstream(root_.path() / path) << text << '\n';
  }

  Machine machine() const { return Machine(root_.path()); }

 private:
  testing::TempDir root_;
};

TEST_F(MachineTest, RamIsTheLimitWithoutACgroup) {
  EXPECT_EQ(machine().MemoryLimit(), 16 * kGiB);
  EXPECT_EQ(machine().MemoryLeft(), 9 * kGiB);
}

TEST_F(MachineTest, AnAncestorsLimitCountsUnderVersion2) {
  Write("proc/self/mountinfo", "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw");
  Write("proc/self/cgroup", "0::/a.slice/b.service");
  Write("sys/fs/cgroup/a.slice/b.service/memory.max", "max");
  Write("sys/fs/cgroup/a.slice/memory.max", Cat(4 * kGiB));
  Write("sys/fs/cgroup/a.slice/memory.stat",
        Cat("anon_thp 7\nanon ", kGiB, "\nfile ", 3 * kGiB, "\nshmem ", 2 * kGiB));
  EXPECT_EQ(machine().MemoryLimit(), 4 * kGiB);
  EXPECT_EQ(machine().MemoryLeft(), kGiB);
}

TEST_F(MachineTest, AContainerSeesItsOwnLimitUnderVersion1) {
  Write("proc/self/mountinfo",
        "37 36 0:33 /box/1 /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n"
        "40 36 0:36 /box/1 /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory");
  Write("proc/self/cgroup", "5:cpu:/box/1/other\n4:memory:/box/1/job\n0::/");
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
  Write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", Cat(2 * kGiB));
  Write("sys/fs/cgroup/memory/job/memory.stat", Cat("total_rss ", 3 * kGiB, "\ntotal_shmem 0"));
  EXPECT_EQ(machine().MemoryLimit(), 2 * kGiB);
  EXPECT_EQ(machine().MemoryLeft(), 0);
}

TEST_F(MachineTest, UuidsAreStableAndDifferByMachineAndIndex) {
  Write("etc/machine-id", "0123456789abcdef0123456789abcdef");
  const std::string first = machine().DeviceUuid(0);
  EXPECT_THAT(first, ::testing::MatchesRegex("HOST-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"));
  EXPECT_EQ(machine().DeviceUuid(0), first);
  EXPECT_NE(machine().DeviceUuid(1), first);
  Write("etc/machine-id", "1123456789abcdef0123456789abcdef");
  EXPECT_NE(machine().DeviceUuid(0), first);
}

TEST_F(MachineTest, NamesTheProcessor) {
  EXPECT_EQ(machine().CpuName(), "CPU");
  Write("proc/cpuinfo", "model\t\t: 17\nmodel name\t: Fast Chip 9\nmodel name\t: Another");
  EXPECT_EQ(machine().CpuName(), "Fast Chip 9");
}

}  // namespace
}  // namespace acceld::backend::host
