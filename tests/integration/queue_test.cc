#include <thread>

#include "tests/integration/fixture.h"

namespace acceld::testing {
namespace {

using Queues = WithDaemon;

TEST_F(Queues, FullRingHoldsBackTheSubmitterAndLosesNothing) {
  const Queue queue = client.queue("host:0");
  const Timeline go = client.timeline();
  constexpr uint64_t kCommands = 3 * limits::kCommandsPerQueue;
  const Buffer buffer = Allocate(kCommands);
  queue.wait(go, 1);
  queue.reserve(limits::kCommandsPerQueue - 1, 0s);
  std::jthread submitter([&] {
    for (uint64_t i = 0; i < kCommands; ++i) queue.fill(buffer.view(i, 1), 1);
  });
  EXPECT_TRUE(Eventually([&] { return Outcome([&] { queue.reserve(1, 0s); }) != "OK"; }));
  EXPECT_ERROR(queue.synchronize(1ms), "DEADLINE_EXCEEDED", "command 4096");
  go.signal(1);
  submitter.join();
  queue.synchronize();
  EXPECT_TRUE(SameBytes(buffer.read(), Filled(kCommands, 1)));
}

TEST_F(Queues, ManyThreadsShareOneClientAndOneQueue) {
  const Queue queue = client.queue("host:0");
  std::vector<std::jthread> threads(6);
  for (size_t me = 0; me < threads.size(); ++me) {
    threads[me] = std::jthread([&, me] {
      for (int round = 0; round < 100; ++round) {
        const Bytes data = RandomBytes(3000, me * 1000 + round);
        const Buffer from = Allocate(data.size());
        const Buffer to = Allocate(data.size());
        from.write(data);
        for (size_t at = 0; at < data.size(); at += 100)
          queue.copy(to.view(at, 100), from.view(at, 100));
        queue.synchronize();
        ASSERT_TRUE(SameBytes(to.read(), data));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(Used(), 0U);
}

TEST_F(Queues, ClosedOneStillRunsWhatWasSubmitted) {
  const Buffer buffer = Allocate(8);
  const Timeline step = client.timeline();
  {
    const Queue queue = client.queue("host:0");
    const Buffer source = Allocate(8);
    queue.wait(step, 1);
    queue.fill(source, 5);
    queue.copy(buffer, source);
    queue.signal(step, 2);
  }
  step.signal(1);
  step.wait(2, kPatience);
  EXPECT_TRUE(SameBytes(buffer.read(), Filled(8, 5)));
}

TEST_F(Queues, OrderlyEndRunsWhatCanRunAndCancelsTheRest) {
  const Buffer buffer = Allocate(64 * kMiB);
  const Timeline finished = client.timeline();
  const Timeline cancelled = client.timeline();
  const Client leaver = daemon.Connect();
  const Buffer same = leaver.open(buffer.export_token({.writable = true}));
  const Timeline inner = leaver.timeline();
  const Queue first = leaver.queue("host:0");
  const Queue second = leaver.queue("host:0");
  second.wait(inner, 1);
  second.signal(leaver.open<Timeline>(finished.export_token({.signal = true})), 1);
  second.wait(inner, 2);
  second.signal(leaver.open<Timeline>(cancelled.export_token({.signal = true})), 1);
  for (int value = 1; value <= 9; ++value) first.fill(same, value);
  first.signal(inner, 1);
  leaver.close();

  finished.wait(1, 0s);
  finished.signal(2);
  EXPECT_TRUE(SameBytes(buffer.read(), Filled(64 * kMiB, 9)));
  EXPECT_ERROR(cancelled.wait(1, 0s), "ABORTED", "blocked in a wait");
}

TEST_F(Queues, RefuseAnotherClientsObjects) {
  const Client other = daemon.Connect();
  const Queue queue = other.queue("host:0");
  EXPECT_ERROR(queue.fill(Allocate(1), 0), "INVALID_ARGUMENT", "another client's");
  EXPECT_ERROR(queue.wait(client.timeline(), 0), "INVALID_ARGUMENT", "another client's");
}

TEST_F(Queues, AreLimitedAndTheLimitComesBack) {
  std::vector<Queue> queues(limits::kQueuesPerClient);
  for (Queue& queue : queues) queue = client.queue("host:0");
  EXPECT_ERROR(client.queue("host:0"), "RESOURCE_EXHAUSTED", "at most 256 queues");
  queues.pop_back();
  EXPECT_NO_THROW(client.queue("host:0"));
}

TEST_F(Queues, SmallCopyIsServedWhileAnotherQueueFloods) {
  const Buffer big = Allocate(128 * kMiB);
  Process flooder = Peer(
      [&, token = big.export_token({.writable = true})](const Client& own, const Line& parent) {
        const Buffer same = own.open(token);
        const Queue flood = own.queue("host:0");
        for (int i = 0; i < 100; ++i) flood.fill(same, 1);
        parent.Say("flooding");
        while (true) flood.fill(same, 1);
      });
  flooder.Hear();
  const Buffer small = Allocate(64);
  const Queue queue = client.queue("host:0");
  for (int value = 0; value < 100; ++value) {
    queue.fill(small, value);
    queue.synchronize(kPatience);
    ASSERT_TRUE(SameBytes(small.read(), Filled(64, value)));
  }
}

class SleepyQueues : public WithDaemon {
 protected:
  SleepyQueues() : WithDaemon({"--spin", "off"}) {}
};

TEST_F(SleepyQueues, WaitThatArrivesAsTheWorkerFallsAsleepIsStillWoken) {
  const Queue queue = client.queue("host:0");
  const Timeline timeline = client.timeline();
  const Buffer buffer = Allocate(1);
  std::mt19937_64 random(1);
  const auto dawdle = [](Duration time) {
    for (const Deadline end = DeadlineAfter(time); Clock::now() < end;) {
    }
  };
  for (uint64_t round = 1; round <= 40'000; ++round) {
    queue.fill(buffer, 0);
    queue.synchronize();
    dawdle(Duration(random() % 1000));
    queue.wait(timeline, round);
    dawdle(2us);
    timeline.signal(round);
    ASSERT_EQ(Outcome([&] { queue.synchronize(kPatience); }), "OK") << "round " << round;
  }
}

// A producer fills frames in a few reused slots. A consumer copies each out and checks it.
class Frames : public WithDaemon, public ::testing::WithParamInterface<bool> {
 protected:
  static constexpr uint64_t kFrames = 100'000;
  static constexpr uint64_t kWarmUp = 10'000;
  static constexpr uint64_t kSlots = 4;
  using Frame = std::array<uint64_t, 128>;

  Frames() : WithDaemon({"--spin", GetParam() ? "on" : "off"}) {}

  static View SlotOf(const Buffer& slots, uint64_t frame) {
    return slots.view(frame % kSlots * sizeof(Frame), sizeof(Frame));
  }

  static Frame Numbered(uint64_t number) {
    Frame frame;
    frame.fill(number);
    return frame;
  }

  void Produce(const Line& parent) const {
    const Client own = daemon.Connect(GetParam());
    const Buffer drafts = own.allocate("host:0", kSlots * sizeof(Frame));
    const Buffer slots = own.allocate("host:0", drafts.size());
    const Timeline produced = own.timeline();
    slots.publish("slots", {.writable = true});
    produced.publish("produced");
    const auto consumed = own.open_name<Timeline>("consumed", kPatience);
    const Queue queue = own.queue("host:0");
    for (uint64_t frame = 1; frame <= kFrames; ++frame) {
      const uint64_t last_user = frame - std::min(frame, kSlots);
      produced.wait(last_user);
      SlotOf(drafts, frame).write(Numbered(frame));
      queue.wait(consumed, last_user);
      queue.copy(SlotOf(slots, frame), SlotOf(drafts, frame));
      queue.signal(produced, frame);
    }
    parent.Hear();
  }
};

TEST_P(Frames, PassOverReusedBuffersWithNoStaleReadAndNoGrowth) {
  const Process producer([&](const Line& parent) { Produce(parent); });
  const Client consumer = daemon.Connect(GetParam());
  const Timeline consumed = consumer.timeline();
  consumed.publish("consumed");
  const Buffer slots = consumer.open_name("slots", kPatience);
  const auto produced = consumer.open_name<Timeline>("produced", kPatience);
  const Buffer out = consumer.allocate("host:0", sizeof(Frame));
  const Queue queue = consumer.queue("host:0");
  const std::vector<pid_t> pids = {daemon.pid(), daemon.workers().at(0), producer.pid(), getpid()};

  std::vector<std::pair<size_t, uint64_t>> warm;
  for (uint64_t frame = 1; frame <= kFrames; ++frame) {
    queue.wait(produced, frame);
    queue.copy(out, SlotOf(slots, frame));
    queue.signal(consumed, frame);
    queue.synchronize(kPatience);
    Frame seen;
    out.read_into(seen);
    ASSERT_EQ(seen, Numbered(frame));
    if (frame != kWarmUp) continue;
    for (const pid_t pid : pids) warm.emplace_back(OpenDescriptors(pid), ResidentBytes(pid));
  }
  for (size_t i = 0; i < pids.size(); ++i) {
    // A client makes one descriptor the first time that it sleeps, which spinning can put off.
    const size_t first_sleep = GetParam() && i >= 2 ? 1 : 0;
    EXPECT_LE(OpenDescriptors(pids[i]), warm[i].first + first_sleep) << "process " << i;
    if (kResidentBytesTell) {
      EXPECT_LE(ResidentBytes(pids[i]), warm[i].second + 256 * kKiB) << "process " << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Waiting, Frames, ::testing::Bool(),
                         [](const auto& spin) { return spin.param ? "Spinning" : "Sleeping"; });

}  // namespace
}  // namespace acceld::testing
