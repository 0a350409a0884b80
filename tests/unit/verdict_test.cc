#include "daemon/health/verdict.h"

#include "tests/support/expect.h"

namespace acceld::testing {
namespace {

using ::testing::HasSubstr;

class Verdict : public ::testing::Test {
 protected:
  Verdict() { List(host, "h", true); }

  // The driver lists a device, which the daemon may have been serving from its start.
  void List(health::Evidence& vendor, const std::string& uuid, bool served) {
    v1::Device& device = *vendor.findings.add_found()->mutable_device();
    device.set_id(vendor.vendor + ":" + uuid);
    device.set_vendor(vendor.vendor);
    device.set_uuid(uuid);
    if (served) *known.add_devices() = device;
  }

  std::string Judge(const std::string& vendor = "", uint32_t count = 0) const {
    v1::HealthRequest request;
    if (!vendor.empty()) {
      request.add_expect()->set_vendor(vendor);
      request.mutable_expect(0)->set_count(count);
    }
    const v1::Health health = health::Judge(known, std::array{cuda, host}, request);
    return health.status() + ": " + health.reason();
  }

  v1::DeviceList known;
  health::Evidence cuda{.vendor = "cuda"};
  health::Evidence host{.vendor = "host"};
};

TEST_F(Verdict, HostAloneIsReadyOnlyIfThatIsExpected) {
  cuda.status = Fail(Code::kNotFound, "no driver");
  EXPECT_THAT(Judge(), HasSubstr("critical: no accelerator"));
  EXPECT_EQ(Judge("host", 1), "ready: every device is ready");
  EXPECT_EQ(Judge("cuda", 2), "critical: 0 of 2 expected cuda devices are ready");
}

TEST_F(Verdict, DeviceThatHasGoneIsCriticalUnlessEnoughRemain) {
  List(cuda, "a", true);
  List(cuda, "b", true);
  EXPECT_EQ(Judge(), "ready: every device is ready");
  cuda.findings.mutable_found()->RemoveLast();
  EXPECT_EQ(Judge(), "critical: cuda:b: the driver no longer lists it");
  EXPECT_EQ(Judge("cuda", 1), "warning: cuda:b: the driver no longer lists it");
}

TEST_F(Verdict, DriverThatMisbehavesIsNamed) {
  cuda.status = Fail(Code::kDeadlineExceeded, "it hangs");
  EXPECT_EQ(Judge("host", 1), "warning: cuda: it hangs");
}

TEST_F(Verdict, DeviceThatCameLateAsksForARestart) {
  List(cuda, "a", false);
  EXPECT_THAT(Judge(), ::testing::AllOf(HasSubstr("critical"), HasSubstr("restart acceld")));
}

}  // namespace
}  // namespace acceld::testing
