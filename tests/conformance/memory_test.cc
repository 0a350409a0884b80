#include <csignal>

#include "proto/base/sizes.h"
#include "tests/conformance/fixture.h"

namespace acceld::testing {
namespace {

TEST_P(Conformance, NewBufferReadsAsZerosEvenAfterAnotherWasFreed) {
  for (const uint64_t size : {uint64_t{1}, 4 * kKiB + 1, 3 * kMiB + 5}) {
    for (int round = 0; round < 2; ++round) {
      const Buffer buffer = client.allocate(device, size);
      EXPECT_TRUE(SameBytes(buffer.read(), Filled(size, 0)));
      queue.fill(buffer, 0xa5);
      queue.synchronize();
    }
  }
}

TEST_P(Conformance, ReadReturnsWhatWasWrittenAtAnySizeAndOffset) {
  constexpr uint64_t kSize = 21 * kMiB + 3;
  Bytes expected = RandomBytes(kSize, 1);
  const Buffer buffer = Holding(device, expected);
  std::mt19937_64 random(2);
  for (int round = 0; round < 40; ++round) {
    const Bytes part = RandomBytes(AnySize(random, kSize), round);
    const uint64_t offset = random() % (kSize - part.size() + 1);
    buffer.write(part, offset);
    ReferenceCopy(expected, offset, part, 0, Shape::Contiguous(part.size()));
    ASSERT_TRUE(SameBytes(buffer.view(offset, part.size()).read(), part));
  }
  EXPECT_TRUE(SameBytes(buffer.read(), expected));
}

TEST_P(Conformance, EmptyBuffersAndCommandsWork) {
  const Buffer empty = client.allocate(device, 0);
  const Buffer other = Holding(device, Filled(16, 3));
  EXPECT_TRUE(empty.read().empty());
  queue.fill(empty, 1);
  queue.copy(other.view(16, 0), empty);
  queue.copy_strided(other, other, {.count = 0, .block = 4, .dst_stride = 4, .src_stride = 4});
  queue.copy_strided(other, other, {.count = 9, .block = 0, .dst_stride = 4, .src_stride = 0});
  queue.synchronize();
  EXPECT_TRUE(SameBytes(other.read(), Filled(16, 3)));
  empty.publish("empty");
  EXPECT_EQ(daemon->Connect().open_name("empty").size(), 0U);
}

TEST_P(Conformance, MemoryIsChargedUntilClosed) {
  Buffer buffer = client.allocate(device, 4 * kMiB);
  queue.fill(buffer, 1);
  queue.synchronize();
  EXPECT_EQ(Used(), 4 * kMiB);
  buffer.close();
  EXPECT_EQ(Used(), 0U);
}

TEST_P(Conformance, MoreThanTheDeviceHasIsRefused) {
  for (const Device& found : client.devices()) {
    EXPECT_ERROR(client.allocate(found.id, found.total_bytes + 1), "RESOURCE_EXHAUSTED", found.id);
  }
  EXPECT_ERROR(client.allocate(device, UINT64_MAX), "RESOURCE_EXHAUSTED", "it has only");
  EXPECT_EQ(Used(), 0U);
}

TEST_P(Conformance, TokenOpensTheSameMemoryInAnotherProcess) {
  const Buffer buffer = Holding(device, Filled(kMiB, 1));
  const std::string token = buffer.export_token({.writable = true});
  Process other([&](const Line&) {
    const Client own = daemon->Connect();
    const Buffer same = own.open(token);
    const Queue own_queue = own.queue(device);
    own_queue.fill(same.view(10, 5), 2);
    own_queue.synchronize();
  });
  ASSERT_EQ(other.Wait(), 0);
  Bytes expected = Filled(kMiB, 1);
  ReferenceCopy(expected, 10, Filled(5, 2), 0, Shape::Contiguous(5));
  EXPECT_TRUE(SameBytes(buffer.read(), expected));
}

TEST_P(Conformance, PublishedBufferOutlivesItsKilledPublisherAndItsWorker) {
  const Bytes data = RandomBytes(5 * kMiB, 7);
  Process publisher([&](const Line& parent) {
    const Client own = daemon->Connect();
    const Buffer buffer = own.allocate(device, data.size());
    buffer.write(data);
    buffer.publish("weights");
    parent.Hear();
  });
  client.open_name("weights", kPatience);
  publisher.Kill();
  const pid_t worker = daemon->workers().at(0);
  kill(worker, SIGKILL);
  ASSERT_TRUE(Eventually([&] { return IsGone(worker); }));
  EXPECT_TRUE(SameBytes(client.open_name("weights").read(), data));
}

TEST_P(Conformance, PublishingComesAfterQueuedWritesAndEndsAllWriting) {
  const Buffer buffer = client.allocate(device, 32 * kMiB);
  const Client other = daemon->Connect();
  const Buffer same = other.open(buffer.export_token({.writable = true}));
  const Queue other_queue = other.queue(device);
  other_queue.fill(same, 200);
  other_queue.synchronize();

  for (int value = 1; value <= 20; ++value) queue.fill(buffer, value);
  buffer.publish("done");
  EXPECT_TRUE(SameBytes(other.open_name("done").read(), Filled(32 * kMiB, 20)));

  EXPECT_ERROR(buffer.write(Filled(1, 0)), "PERMISSION_DENIED", "read-only");
  EXPECT_ERROR(queue.fill(buffer, 0), "PERMISSION_DENIED", "read-only");
  EXPECT_ERROR(same.write(Filled(1, 0)), "PERMISSION_DENIED", "read-only");
  EXPECT_ERROR((other_queue.fill(same, 0), other_queue.synchronize()), "PERMISSION_DENIED",
               "read-only");
  EXPECT_TRUE(SameBytes(buffer.read(), Filled(32 * kMiB, 20)));
}

TEST_P(Conformance, QueuedCommandHoldsItsClosedBuffer) {
  const Buffer out = client.allocate(device, 2 * kMiB);
  Buffer in = Holding(device, Filled(2 * kMiB, 9));
  const Timeline go = client.timeline();
  queue.wait(go, 1);
  queue.copy(out, in);
  in.close();
  EXPECT_EQ(Used(), 4 * kMiB);
  go.signal(1);
  queue.synchronize();
  EXPECT_TRUE(SameBytes(out.read(), Filled(2 * kMiB, 9)));
  EXPECT_TRUE(Eventually([&] { return Used() == 2 * kMiB; }));
}

TEST_P(Conformance, PoolReusesMemoryInQueueOrder) {
  const Pool pool = queue.pool(4 * kKiB);
  const Buffer out = client.allocate(device, 200 * 4 * kKiB);
  Bytes expected;
  for (int i = 0; i < 200; ++i) {
    const Scratch scratch = pool.allocate(4 * kKiB);
    if (i % 3 == 0) {
      scratch.write(Filled(4 * kKiB, i));
    } else {
      queue.fill(scratch, i);
    }
    queue.copy(out.view(expected.size(), 4 * kKiB), scratch);
    expected.insert(expected.end(), 4 * kKiB, static_cast<std::byte>(i));
  }
  queue.synchronize();
  EXPECT_TRUE(SameBytes(out.read(), expected));
}

}  // namespace
}  // namespace acceld::testing
