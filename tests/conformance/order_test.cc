#include <csignal>

#include "proto/base/sizes.h"
#include "tests/conformance/fixture.h"

namespace acceld::testing {
namespace {

using namespace std::chrono_literals;

TEST_P(Conformance, WaitHoldsBackLaterCommandsUntilAnotherQueueSignals) {
  const Buffer first = client.allocate(device, 16 * kMiB);
  const Buffer second = client.allocate(device, 16 * kMiB);
  const Timeline ready = client.timeline();
  queue.wait(ready, 2);
  queue.copy(second, first);
  EXPECT_ERROR(queue.synchronize(20ms), "DEADLINE_EXCEEDED", "has not completed");

  const Queue other = client.queue(device);
  other.signal(ready, 1);
  other.synchronize();
  EXPECT_FALSE(queue.query());
  other.fill(first, 8);
  other.signal(ready, 2);
  queue.synchronize();
  EXPECT_TRUE(queue.query());
  EXPECT_TRUE(SameBytes(second.read(), Filled(16 * kMiB, 8)));
}

TEST_P(Conformance, SignalComesAfterTheWorkBeforeIt) {
  const Buffer on_device = client.allocate(device, 8 * kMiB);
  const Buffer on_host = client.allocate("host:0", 8 * kMiB);
  const Timeline done = client.timeline();
  for (int round = 1; round <= 20; ++round) {
    queue.fill(on_device, round);
    queue.copy(on_host, on_device);
    queue.signal(done, round);
    done.wait(round);
    ASSERT_TRUE(SameBytes(on_host.read(), Filled(8 * kMiB, round)));
  }
}

TEST_P(Conformance, ClientKilledInTheMiddleOfCopyingGivesItsMemoryBack) {
  Process victim([&](const Line& parent) {
    const Client own = daemon->Connect();
    const Buffer a = own.allocate(device, 32 * kMiB);
    const Buffer b = own.allocate(device, 32 * kMiB);
    const Timeline progress = own.timeline();
    const Queue own_queue = own.queue(device);
    parent.Say(progress.export_token());
    for (uint64_t round = 1;; ++round) {
      own_queue.copy(b, a);
      own_queue.signal(progress, round);
    }
  });
  const auto progress = client.open<Timeline>(victim.Hear());
  progress.wait(2, kPatience);
  victim.Kill();
  EXPECT_ERROR(progress.wait(UINT64_MAX, kPatience), "ABORTED", Cat(victim.pid(), ") died"));
  EXPECT_NO_THROW(progress.wait(2));
  EXPECT_TRUE(Eventually([&] { return Used() == 0; }));
}

TEST_P(Conformance, WorkerKilledInTheMiddleOfCopyingCostsOnlyItsQueues) {
  const Bytes data = RandomBytes(64 * kMiB, 4);
  const Buffer src = Holding(device, data);
  const Buffer dst = client.allocate(device, data.size());
  const Timeline progress = client.timeline();
  const pid_t worker = daemon->workers().at(0);
  for (int round = 1; round <= 2000; ++round) {
    queue.copy(dst, src);
    queue.signal(progress, round);
  }
  queue.wait(progress, UINT64_MAX);  // So that no device is quick enough to finish first.
  progress.wait(1, kPatience);
  kill(worker, SIGKILL);
  EXPECT_ERROR(queue.synchronize(kPatience), "ABORTED", "worker");
  EXPECT_ERROR(progress.wait(2001, kPatience), "ABORTED", "worker");
  EXPECT_ERROR(queue.copy(dst, src), "ABORTED", "the queue has failed");

  const Queue next = client.queue(device);
  next.fill(dst, 0);
  next.copy(dst, src);
  next.synchronize();
  EXPECT_TRUE(SameBytes(dst.read(), data));
}

}  // namespace
}  // namespace acceld::testing
