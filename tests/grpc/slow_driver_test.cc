// grpc.health.v1 on a healthy node whose (fake) driver is slow to start.
#include "proto/base/limits.h"
#include "tests/fakes/fake_cuda.h"
#include "tests/grpc/grpcurl.h"

namespace acceld::testing {
namespace {

using ::testing::HasSubstr;

// The fake is a base, so that it is there before the daemon.
class SlowDriver : protected FakeCuda, public Grpcurl {
 protected:
  SlowDriver() : Grpcurl({.environment = environment(), .gateway = true}) {}
};

TEST_F(SlowDriver, DelaysTheNodesCheckAndFailsNone) {
  constexpr char kCheck[] = "grpc.health.v1.Health/Check";
  constexpr char kServing[] = R"("status": "SERVING")";
  HangAt("cuInit");
  // A watch has the driver asked again as soon as the evidence is stale.
  const Process watch = Process::Exec(Command("grpc.health.v1.Health/Watch", {}), {});
  ASSERT_TRUE(Eventually([&] { return hanging("cuInit") == 1; }));

  EXPECT_THAT(Run(kCheck, {"-d", R"({"service": "acceld.v1.Acceld"})"}), HasSubstr(kServing));
  EXPECT_THAT(Run(kCheck, {"-max-time", Cat(limits::kBrokerAnswerTime.count() + 1)}),
              HasSubstr("DeadlineExceeded"));
  Heal("cuInit");
  EXPECT_THAT(Run(kCheck), HasSubstr(kServing));
}

}  // namespace
}  // namespace acceld::testing
