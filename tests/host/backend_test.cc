#include "backends/host/backend.h"

#include <sys/stat.h>

#include <vector>

#include "backends/host/layout.h"
#include "backends/host/machine.h"
#include "tests/host/reference.h"
#include "tests/support/expect.h"

namespace acceld::backend::host {
namespace {

using testing::FailedWith;
using testing::Must;
using testing::Outcome;

std::span<uint8_t> BytesOf(const Memory& memory) {
  return {reinterpret_cast<uint8_t*>(memory.address()), memory.size()};
}

class HostBackendTest : public ::testing::Test {
 protected:
  std::unique_ptr<Backend> backend_ = Must(Load(2, 0));
  std::vector<DeviceInfo> devices_ = Must(backend_->Enumerate());
  std::unique_ptr<Device> device_ = Must(backend_->Open(devices_.at(1).uuid));
};

TEST_F(HostBackendTest, DevicesShareHalfOfTheMemoryUnlessToldOtherwise) {
  ASSERT_EQ(devices_.size(), 2);
  const uint64_t page = posix::PageBytes();
  EXPECT_EQ(devices_[0].total_bytes / page, Machine().MemoryLimit() / 4 / page);
  EXPECT_EQ(devices_[0].granularity, page);
  EXPECT_EQ(Must(Must(Load(3, kGiB))->Enumerate()).at(2).total_bytes, kGiB);
}

TEST_F(HostBackendTest, AnUnknownUuidIsRefused) {
  EXPECT_THAT(Outcome(backend_->Open("GPU-1").status()), FailedWith("NOT_FOUND", "GPU-1"));
}

TEST_F(HostBackendTest, NewMemoryIsCommittedZeroedAndShared) {
  for (const uint64_t size : {uint64_t{0}, uint64_t{1}, 4 * kKiB, 2 * kMiB, 37 * kMiB + 5}) {
    SCOPED_TRACE(size);
    const posix::Fd fd = Must(device_->Allocate(size));
    struct stat file {};
    ASSERT_EQ(fstat(fd.get(), &file), 0);
    EXPECT_EQ(file.st_size, FileBytes(size));
    EXPECT_GE(file.st_blocks * 512, file.st_size);

    const auto writer = Must(device_->Import(fd.get(), size, true));
    const auto reader = Must(device_->Import(fd.get(), size, false));
    if (size == 0) continue;
    EXPECT_TRUE(testing::Same(BytesOf(*reader), std::vector<uint8_t>(size)));
    BytesOf(*writer).back() = 7;
    EXPECT_EQ(BytesOf(*reader).back(), 7);
  }
}

TEST_F(HostBackendTest, MoreMemoryThanTheMachineHasIsAnError) {
  for (const uint64_t size : {uint64_t{1} << 50, ~uint64_t{0}}) {
    EXPECT_THAT(Outcome(device_->Allocate(size).status()),
                FailedWith("RESOURCE_EXHAUSTED", "is free"));
  }
}

TEST_F(HostBackendTest, ImportRefusesAFileThatIsTooShort) {
  const posix::Fd fd = Must(device_->Allocate(kKiB));
  EXPECT_EQ(Outcome(device_->Import(fd.get(), FileBytes(kKiB), true).status()), "OK");
  EXPECT_THAT(Outcome(device_->Import(fd.get(), FileBytes(kKiB) + 1, true).status()),
              FailedWith("INVALID_ARGUMENT", "is no buffer of"));
}

}  // namespace
}  // namespace acceld::backend::host
