#include <thread>

#include "tests/integration/fixture.h"

namespace acceld::testing {
namespace {

using Timelines = WithDaemon;

TEST_F(Timelines, OnlyRise) {
  const Timeline timeline = client.timeline(3);
  timeline.wait(3, 0s);
  timeline.signal(10);
  timeline.signal(4);
  EXPECT_EQ(timeline.value(), 10U);
  EXPECT_ERROR(timeline.wait(11, 0s), "DEADLINE_EXCEEDED", "at 10, short of 11");
  EXPECT_ERROR(timeline.wait(11, 3ms), "DEADLINE_EXCEEDED", "after 3 ms");
}

TEST_F(Timelines, WakeASleeperAtTheLargestValue) {
  const Timeline timeline = client.timeline();
  const std::string token = timeline.export_token();
  Process sleeper = Sleeper([&](const Client& own, const Line&) {
    return [opened = own.open<Timeline>(token)] { opened.wait(UINT64_MAX); };
  });
  timeline.signal(UINT64_MAX);
  EXPECT_EQ(sleeper.Hear(), "OK");
}

TEST_F(Timelines, NeedTheRightToSignal) {
  const Timeline timeline = client.timeline();
  const auto waiter = client.open<Timeline>(timeline.export_token());
  EXPECT_FALSE(waiter.can_signal());
  EXPECT_ERROR(waiter.signal(1), "PERMISSION_DENIED", "only wait");
  EXPECT_ERROR(client.queue("host:0").signal(waiter, 1), "PERMISSION_DENIED", "only wait");
  EXPECT_ERROR(waiter.export_token({.signal = true}), "PERMISSION_DENIED", "only wait");
  EXPECT_ERROR(waiter.publish("t", {.signal = true}), "PERMISSION_DENIED", "only wait");
}

TEST_F(Timelines, FailWhenNoClientNameOrFreshTokenCanSignal) {
  Timeline timeline = client.timeline(1);
  const auto waiter = client.open<Timeline>(timeline.export_token());
  const std::string fresh = timeline.export_token({.signal = true});
  timeline.publish("named", {.signal = true});
  timeline.close();
  client.open_name<Timeline>("named").signal(2);
  client.remove_name("named");
  EXPECT_ERROR(waiter.wait(3, 0s), "DEADLINE_EXCEEDED", "short of 3");
  client.open<Timeline>(fresh).signal(3);
  EXPECT_ERROR(waiter.wait(4), "ABORTED", "no client, name or fresh token");
  waiter.wait(3);
  EXPECT_ERROR(client.open<Timeline>(fresh).signal(4), "ABORTED", "no client");
  EXPECT_EQ(waiter.value(), 3U);
}

TEST_F(Timelines, WakeEveryThreadAtItsOwnValue) {
  const Client sleepy = daemon.Connect(false);
  const Timeline baton = sleepy.timeline();
  constexpr uint64_t kThreads = 8;
  constexpr uint64_t kLaps = 500;
  std::vector<std::jthread> runners(kThreads);
  for (uint64_t me = 0; me < kThreads; ++me) {
    runners[me] = std::jthread([&, me] {
      for (uint64_t turn = me; turn < kThreads * kLaps; turn += kThreads) {
        baton.wait(turn, kPatience);
        ASSERT_EQ(baton.value(), turn);
        baton.signal(turn + 1);
      }
    });
  }
}

TEST_F(Timelines, FailurePassesToAllDependentWorkWithItsFirstCause) {
  Process source = Peer([](const Client& own, const Line& parent) {
    const Timeline timeline = own.timeline();
    parent.Say(timeline.export_token());
    parent.Hear();
  });
  const auto first = client.open<Timeline>(source.Hear());
  const Timeline second = client.timeline();
  const Timeline third = client.timeline();
  const Timeline too_late = client.timeline();
  const Buffer buffer = Allocate(2);
  const Queue a = client.queue("host:0");
  const Queue b = client.queue("host:0");
  a.fill(buffer.view(0, 1), 1);
  a.signal(second, 1);
  a.wait(first, 1);
  a.fill(buffer.view(1, 1), 1);
  a.signal(second, 2);
  b.wait(second, 2);
  b.signal(third, 1);
  source.Kill();

  const std::string cause = Cat("(pid ", source.pid(), ") died");
  EXPECT_ERROR(third.wait(1, kPatience), "ABORTED", cause);
  EXPECT_ERROR(a.synchronize(), "ABORTED", cause);
  EXPECT_ERROR(b.query(), "ABORTED", cause);
  EXPECT_ERROR(a.signal(too_late, 1), "ABORTED", cause);
  EXPECT_ERROR(too_late.wait(1), "ABORTED", cause);
  EXPECT_NO_THROW(second.wait(1));
  EXPECT_THAT(buffer.read(), ::testing::ElementsAre(std::byte{1}, std::byte{0}));
}

TEST_F(Timelines, ClosedOneCountsAsASignallerOnlyForItsQueuedSignals) {
  Timeline timeline = client.timeline();
  const Timeline go = client.timeline();
  auto producer = daemon.Connect().open<Timeline>(timeline.export_token({.signal = true}));
  const auto observer = client.open<Timeline>(timeline.export_token());
  const Queue queue = client.queue("host:0");
  queue.wait(go, 1);
  queue.signal(timeline, 1);
  queue.wait(timeline, 2);
  timeline.close();
  producer.close();
  go.signal(1);
  EXPECT_ERROR(queue.synchronize(kPatience), "ABORTED", "can signal");
  EXPECT_EQ(observer.value(), 1U);
}

using Watches = WithDaemon;

TEST_F(Watches, BecomeReadableWhenTheValueIsReached) {
  const Timeline timeline = client.timeline();
  const Watch watch = timeline.watch(2);
  timeline.signal(1);
  EXPECT_FALSE(IsReadable(watch.fd(), 0ms));
  EXPECT_FALSE(watch.check());
  timeline.signal(2);
  EXPECT_TRUE(IsReadable(watch.fd(), 0ms));
  EXPECT_TRUE(watch.check());
  EXPECT_TRUE(IsReadable(watch.fd(), 0ms));
  EXPECT_TRUE(IsReadable(timeline.watch(1).fd(), 0ms));
}

TEST_F(Watches, FollowAQueue) {
  const Queue queue = client.queue("host:0");
  const Timeline go = client.timeline();
  queue.wait(go, 1);
  const Watch watch = queue.watch();
  queue.wait(go, 2);
  EXPECT_FALSE(IsReadable(watch.fd(), 10ms));
  go.signal(1);
  ASSERT_TRUE(IsReadable(watch.fd(), kPatience));
  EXPECT_TRUE(watch.check());
}

TEST_F(Watches, ReportAFailureAndADeadDaemon) {
  Timeline doomed = client.timeline();
  const Watch failing = client.open<Timeline>(doomed.export_token()).watch(1);
  const Watch orphaned = client.timeline().watch(1);
  doomed.close();
  ASSERT_TRUE(IsReadable(failing.fd(), kPatience));
  EXPECT_ERROR(failing.check(), "ABORTED", "can signal");
  EXPECT_FALSE(orphaned.check());
  daemon.Kill();
  ASSERT_TRUE(IsReadable(orphaned.fd(), kPatience));
  EXPECT_ERROR(orphaned.check(), "UNAVAILABLE", "daemon");
}

}  // namespace
}  // namespace acceld::testing
