// The three deaths. The conformance suite has a client's and a worker's in the middle of a copy.
#include "tests/integration/fixture.h"

namespace acceld::testing {
namespace {

class Deaths : public WithDaemon {
 protected:
  // A process that can signal the timeline "held", and holds a MiB.
  Process Holder() const {
    Process holder = Peer([](const Client& own, const Line& parent) {
      const Buffer buffer = own.allocate("host:0", kMiB);
      const Timeline timeline = own.timeline();
      const Queue queue = own.queue("host:0");
      timeline.publish("held", {.signal = true});
      queue.wait(timeline, 1);
      queue.fill(buffer, 1);
      parent.Say("holding");
      parent.Say(Outcome([&] { queue.synchronize(); }));
      parent.Hear();
    });
    holder.Hear();
    EXPECT_TRUE(Eventually([&] { return IsAsleep(holder.pid()); }));
    return holder;
  }

  Process TimelineSleeper() const {
    return Sleeper([](const Client& own, const Line&) {
      return [timeline = own.open_name<Timeline>("held")] { timeline.wait(1); };
    });
  }

  Process QueueSleeper() const {
    return Sleeper([](const Client& own, const Line&) {
      const Queue queue = own.queue("host:0");
      queue.wait(own.open_name<Timeline>("held"), 1);
      return [queue] { queue.synchronize(); };
    });
  }
};

TEST_F(Deaths, ClientKilledInItsSleepFailsThoseWhoWaitOnItAndGivesItsMemoryBack) {
  Process holder = Holder();
  const Process on_timeline = TimelineSleeper();
  const Process on_queue = QueueSleeper();
  EXPECT_EQ(Used(), kMiB);
  holder.Kill();
  EXPECT_THAT(on_timeline.Hear(), FailedWith("ABORTED", Cat(holder.pid(), ") died")));
  EXPECT_THAT(on_queue.Hear(), FailedWith("ABORTED", Cat(holder.pid(), ") died")));
  EXPECT_TRUE(Eventually([&] { return Used() == 0; }));
}

TEST_F(Deaths, DeadClientsBlockedCommandsNeverRun) {
  const Buffer buffer = Allocate(8);
  const Timeline go = client.timeline();
  Process victim =
      Sleeper([&, tokens = std::pair(buffer.export_token({.writable = true}), go.export_token())](
                  const Client& own, const Line&) {
        const Queue queue = own.queue("host:0");
        queue.wait(own.open<Timeline>(tokens.second), 1);
        queue.fill(own.open(tokens.first), 1);
        return [queue, marker = own.allocate("host:0", kMiB)] { queue.synchronize(); };
      });
  victim.Kill();
  ASSERT_TRUE(Eventually([&] { return Used() < kMiB; }));
  const Queue queue = client.queue("host:0");
  queue.signal(go, 1);
  queue.synchronize();
  EXPECT_TRUE(SameBytes(buffer.read(), Filled(8, 0)));
}

TEST_F(Deaths, PausedClientIsNotDead) {
  Process holder = Holder();
  holder.Signal(SIGSTOP);
  const auto timeline = client.open_name<Timeline>("held");
  EXPECT_ERROR(timeline.wait(1, 100ms), "DEADLINE_EXCEEDED", "short of 1");
  EXPECT_EQ(Used(), kMiB);
  timeline.signal(1);
  holder.Signal(SIGCONT);
  EXPECT_EQ(holder.Hear(), "OK");
}

TEST_F(Deaths, ClientIsDeadEvenWhileItsForkedChildKeepsItsSocket) {
  Process parent = Peer([](const Client& own, const Line& test) {
    const Buffer buffer = own.allocate("host:0", kMiB);
    if (fork() == 0) test.Say("forked");
    test.Hear();
  });
  parent.Hear();
  parent.Kill();
  EXPECT_TRUE(Eventually([&] { return Used() == 0; }));
  parent.Say("only the child is left to hear this");
}

TEST_F(Deaths, WorkerKilledUnderSleepersFailsThemAll) {
  const Process holder = Holder();
  const Process on_timeline = TimelineSleeper();
  const Timeline unrelated = client.timeline();
  const pid_t worker = daemon.workers().at(0);
  kill(worker, SIGKILL);
  EXPECT_THAT(holder.Hear(), FailedWith("ABORTED", Cat("worker (pid ", worker, ") died")));
  EXPECT_THAT(on_timeline.Hear(), FailedWith("ABORTED", "worker"));
  EXPECT_NO_THROW(unrelated.signal(1));
  EXPECT_NO_THROW(client.queue("host:0"));
  EXPECT_THAT(daemon.workers(), ::testing::ElementsAre(::testing::Ne(worker)));
}

TEST_F(Deaths, RequestsRightAfterAWorkersDeathGetTheNextWorker) {
  Allocate(1);
  for (int round = 0; round < 10; ++round) {
    kill(daemon.workers().at(0), SIGKILL);
    EXPECT_NO_THROW(round % 2 == 0 ? void(Allocate(1)) : void(client.queue("host:0")));
  }
}

TEST_F(Deaths, BrokerKilledUnderSleepersFailsThemAllAndLeavesNoChild) {
  const Process holder = Holder();
  const Process on_timeline = TimelineSleeper();
  const Process on_name = Sleeper(
      [](const Client& own, const Line&) { return [own] { own.open_name("never", forever); }; });
  const pid_t worker = daemon.workers().at(0);
  daemon.Kill();
  for (const Process* sleeper : {&holder, &on_timeline, &on_name}) {
    EXPECT_THAT(sleeper->Hear(), FailedWith("UNAVAILABLE", "daemon"));
  }
  EXPECT_TRUE(Eventually([&] { return IsGone(worker); }));
}

TEST_F(Deaths, BrokerKilledInTheMiddleOfCopyingLeavesMappedMemoryReadable) {
  const Bytes data = RandomBytes(64 * kMiB, 1);
  const Buffer src = Allocate(data.size());
  const Buffer dst = Allocate(data.size());
  src.write(data);
  const Queue queue = client.queue("host:0");
  const Timeline started = client.timeline();
  queue.signal(started, 1);
  for (int i = 0; i < 4000; ++i) queue.copy(dst, src);
  started.wait(1);
  daemon.Kill();
  EXPECT_TRUE(Eventually([&] { return Outcome([&] { queue.query(); }) != "OK"; }));
  EXPECT_ERROR(queue.synchronize(), "UNAVAILABLE", "daemon");
  EXPECT_ERROR(queue.copy(dst, src), "UNAVAILABLE", "daemon");
  EXPECT_ERROR(Allocate(1), "UNAVAILABLE", "daemon");
  EXPECT_NO_THROW(started.wait(1));
  EXPECT_TRUE(SameBytes(src.read(), data));
}

TEST_F(Deaths, ComingAndGoingLeavesTheDaemonAsItWas) {
  const Queue keeps_the_worker = client.queue("host:0");
  const pid_t worker = daemon.workers().at(0);
  const auto descriptors = [&] { return OpenDescriptors(daemon.pid()) + OpenDescriptors(worker); };
  Allocate(1);
  const size_t before = descriptors();
  for (int round = 0; round < 20; ++round) {
    Process holder = Holder();
    if (round % 2 == 0) client.open_name<Timeline>("held").signal(1);
    holder.Kill();
    client.remove_name("held");
  }
  EXPECT_TRUE(Eventually([&] { return Used() == 0 && descriptors() <= before; }));
}

class Hangs : public WithDaemon {
 protected:
  Hangs() : WithDaemon({"--driver-timeout", "2s"}) {}
};

TEST_F(Hangs, WorkerThatStopsAnsweringIsReplaced) {
  const Queue queue = client.queue("host:0");
  const Buffer buffer = Allocate(1);
  kill(daemon.workers().at(0), SIGSTOP);
  queue.fill(buffer, 1);
  EXPECT_ERROR(Allocate(1), "ABORTED", "did not answer within 2.0 s");
  EXPECT_ERROR(queue.fill(buffer, 1), "ABORTED", "worker");
  EXPECT_NO_THROW(Allocate(1));
}

}  // namespace
}  // namespace acceld::testing
