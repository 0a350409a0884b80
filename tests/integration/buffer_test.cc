#include <absl/strings/ascii.h>

#include "tests/integration/fixture.h"

namespace acceld::testing {
namespace {

using Buffers = WithDaemon;

TEST_F(Buffers, CapacityIsExactAndComesBackAtOnce) {
  for (int round = 0; round < 3; ++round) {
    const Buffer most = Allocate(kCapacity - kMiB);
    EXPECT_ERROR(Allocate(kMiB + 1), "RESOURCE_EXHAUSTED",
                 "cannot allocate 1.0 MiB on host:0: 255.0 MiB of its 256.0 MiB are in use");
    const Buffer rest = Allocate(kMiB);
    EXPECT_EQ(Used(), kCapacity);
  }
  EXPECT_EQ(Used(), 0U);
}

TEST_F(Buffers, DeviceIsNamedByIdOrUuid) {
  const Device host = client.devices().at(0);
  EXPECT_EQ(host.total_bytes, kCapacity);
  EXPECT_EQ(client.allocate(absl::AsciiStrToUpper(host.uuid), 1).device(), "host:0");
  EXPECT_ERROR(client.allocate("host:1", 1), "NOT_FOUND", "\"host:1\": this node has host:0");
  EXPECT_ERROR(client.queue("cuda:0"), "NOT_FOUND", "; cuda: ");
  EXPECT_ERROR(client.allocate("\x1b[2J", 1), "NOT_FOUND", "\"\\x1b[2J\"");
  EXPECT_ERROR(client.allocate("\xff", 1), "INVALID_ARGUMENT", "UTF-8");
}

TEST_F(Buffers, MappingIsTheBuffersOwnMemory) {
  const Buffer buffer = Allocate(3 * kMiB);
  const Mapping mapping = buffer.view(kMiB + 1, 10).map();
  ASSERT_TRUE(mapping.writable());
  EXPECT_EQ(mapping.size(), 10U);
  EXPECT_EQ(mapping.ordinal(), -1);
  mapping.data()[0] = std::byte{4};
  EXPECT_EQ(buffer.read()[kMiB + 1], std::byte{4});
  const Queue queue = client.queue("host:0");
  queue.fill(buffer, 6);
  queue.synchronize();
  EXPECT_EQ(mapping.data()[9], std::byte{6});
}

TEST_F(Buffers, MappingStaysValidAndChargedAfterItsBufferAndClientClose) {
  const Client owner = daemon.Connect();
  const Buffer unmapped = owner.allocate("host:0", 2 * kMiB);
  Mapping mapping = owner.allocate("host:0", kMiB).map();
  mapping.data()[5] = std::byte{1};
  owner.close();
  EXPECT_EQ(Used(), kMiB);
  EXPECT_EQ(mapping.data()[5], std::byte{1});
  EXPECT_ERROR(unmapped.read(), "FAILED_PRECONDITION", "closed");
  mapping.close();
  EXPECT_EQ(Used(), 0U);
}

TEST_F(Buffers, ClosedObjectIsAnErrorNotACrash) {
  Buffer buffer = Allocate(16);
  const View view = buffer.view(0, 8);
  buffer.close();
  EXPECT_ERROR(buffer.write(Filled(1, 0)), "INVALID_ARGUMENT", "closed");
  EXPECT_ERROR(client.queue("host:0").fill(buffer, 0), "INVALID_ARGUMENT", "closed");
  EXPECT_TRUE(SameBytes(view.read(), Filled(8, 0)));
}

TEST_F(Buffers, KeepTheirClientOpen) {
  Buffer buffer = daemon.Connect().allocate("host:0", kMiB);
  EXPECT_NO_THROW(buffer.write(Filled(1, 1)));
  buffer.close();
  EXPECT_EQ(Used(), 0U);
}

TEST_F(Buffers, ThousandsOfThemCostTheClientNoDescriptors) {
  const size_t before = OpenDescriptors(getpid());
  std::vector<Buffer> buffers(2000);
  for (Buffer& buffer : buffers) buffer = Allocate(100);
  EXPECT_EQ(OpenDescriptors(getpid()), before);
}

using Pools = WithDaemon;

TEST_F(Pools, HandOutAllOfTheirCapacityWithNoDaemon) {
  const Pool pool = client.queue("host:0").pool(1'000'000);
  kill(daemon.pid(), SIGSTOP);
  std::vector<Scratch> parts;
  for (const uint64_t size : {1, 0, 300, 999'000 - 256}) parts.push_back(pool.allocate(size));
  for (const Scratch& part : parts) EXPECT_EQ(part.offset() % 256, 0U);
  EXPECT_ERROR(pool.allocate(1000), "RESOURCE_EXHAUSTED", "free");
  EXPECT_ERROR(pool.allocate(UINT64_MAX), "RESOURCE_EXHAUSTED", "pool");
  parts.clear();
  EXPECT_EQ(pool.allocate(1'000'000).size(), 1'000'000U);
  kill(daemon.pid(), SIGCONT);
}

TEST_F(Pools, ViewsArePrivateToTheirQueueAndTheirLife) {
  const Queue queue = client.queue("host:0");
  const Pool pool = queue.pool(kMiB);
  Scratch scratch = pool.allocate(100);
  EXPECT_ERROR(client.queue("host:0").fill(scratch, 1), "INVALID_ARGUMENT", "own queue");
  acceld_token token;
  EXPECT_EQ(acceld_buffer_export(scratch.range().buffer, 0, &token), ACCELD_FAILED_PRECONDITION);
  EXPECT_EQ(acceld_buffer_publish(scratch.range().buffer, "x", 0, 0), ACCELD_FAILED_PRECONDITION);

  const View stale = scratch.view(0, 10);
  scratch.close();
  const Scratch successor = pool.allocate(100);
  EXPECT_ERROR(queue.fill(stale, 1), "INVALID_ARGUMENT", "freed");
  EXPECT_ERROR(stale.read(), "INVALID_ARGUMENT", "freed");
  EXPECT_EQ(acceld_pool_free(pool.get(), stale.range()), ACCELD_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace acceld::testing
