// accelctl on a node with (fake) GPUs.
#include "proto/base/sizes.h"
#include "tests/cli/fixture.h"
#include "tests/fakes/fake_cuda.h"

namespace acceld::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

// The fake is a base, so that it is there before the daemon.
class WithGpus : protected FakeCuda, public Accelctl {
 protected:
  WithGpus()
      : Accelctl(
            {.flags = {"--host-memory", "64M"}, .environment = environment(), .gateway = true}) {}
};

TEST_F(WithGpus, PutAndGetUseTheFirstAccelerator) {
  const Output output = Shell(R"(
      for size in 0 1 8388608 43000001; do
        head -c $size /dev/urandom >in
        accelctl put in data --replace
        accelctl get data - | cmp - in
      done)");
  EXPECT_THAT(output, Succeeds());
  EXPECT_THAT(output.out, HasSubstr("on cuda:0: 41.0 MiB"));
  EXPECT_EQ(count(fake::kPageableBytes), 0);
}

TEST_F(WithGpus, PutAndGetMakeDoWithLittleHostMemory) {
  const Client client = daemon_.Connect();
  const Buffer most = client.allocate("host:0", 62 * kMiB);
  EXPECT_THAT(Shell(R"(
      head -c 43000001 /dev/urandom >in
      accelctl put in data
      accelctl get data - | cmp - in)"),
              Succeeds());
}

TEST_F(WithGpus, AFailedTransferPublishesAndReplacesNothing) {
  ASSERT_THAT(Shell("head -c 20M /dev/urandom >in; accelctl put in good; echo old >out"),
              Succeeds());
  CrashAt("cuMemcpyAsync");
  EXPECT_THAT(Shell("accelctl put in bad"), Complains(1, "worker"));
  EXPECT_THAT(Shell("accelctl get good out"), Complains(1, "worker"));
  EXPECT_EQ(daemon_.Connect().names().size(), 1);
  EXPECT_EQ(Shell("cat out").out, "old\n");
}

TEST_F(WithGpus, HealthIsReadyUnlessMoreAreExpected) {
  EXPECT_THAT(Run({"health"}), Succeeds());
  EXPECT_THAT(Run({"health", "--expect", "cuda=3"}).out, StartsWith("ready"));
  EXPECT_EQ(Run({"health", "--expect", "cuda=4"}).status, 2);
}

TEST_F(WithGpus, HealthWarnsOfAFaultInWhatIsNotExpected) {
  CrashAt("cuInit");
  daemon_.Stop();
  daemon_.Start();
  const Output output = Run({"health", "--expect", "host=1"});
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.out, StartsWith("warning: cuda"));
}

}  // namespace
}  // namespace acceld::testing
