// Expiry, which takes a minute in a real daemon.
#include "daemon/broker/tokens.h"

#include "daemon/broker/timeline.h"
#include "tests/support/expect.h"

namespace acceld::testing {
namespace {

TEST(FreshToken, HoldsItsObjectOnlyUntilItExpires) {
  const std::unique_ptr<EventLoop> loop = Must(EventLoop::Create());
  broker::Tenants tenants(100);
  broker::Tokens tokens(*loop, std::chrono::milliseconds(1));
  auto dropped = std::make_shared<broker::Timeline>(*loop, 0);
  const auto kept = std::make_shared<broker::Timeline>(*loop, 0);
  const std::string kept_token = Must(tokens.Export(tenants.Of(0), *kept, {}));
  const std::string dropped_token = Must(tokens.Export(tenants.Of(0), *dropped, {}));

  const std::weak_ptr<broker::Timeline> weak = std::exchange(dropped, nullptr);
  EXPECT_TRUE(tokens.Open(dropped_token).ok());
  while (!weak.expired()) loop->RunOnce(true);
  EXPECT_THAT(Outcome(tokens.Open(dropped_token).status()), FailedWith("NOT_FOUND", "released"));
  EXPECT_EQ(&Must(tokens.Open(kept_token)).object(), kept.get());
}

}  // namespace
}  // namespace acceld::testing
