#include <sys/mman.h>

#include <thread>

#include "tests/integration/fixture.h"

namespace acceld::testing {
namespace {

using Tokens = WithDaemon;

TEST_F(Tokens, CarryTheirRightsAndNoMore) {
  const Buffer buffer = Allocate(16);
  const std::string token = buffer.export_token();
  EXPECT_THAT(token, ::testing::MatchesRegex("[!-~]{1,64}"));
  const Buffer reader = client.open(token);
  EXPECT_EQ(reader.id(), buffer.id());
  EXPECT_FALSE(reader.map().writable());
  EXPECT_ERROR(reader.write(Filled(1, 1)), "PERMISSION_DENIED", "read-only");
  EXPECT_ERROR(reader.export_token({.writable = true}), "PERMISSION_DENIED", "read-only");
  EXPECT_ERROR(reader.publish("frozen-by-a-reader"), "PERMISSION_DENIED", "read-only");
  buffer.write(Filled(16, 2));
  EXPECT_TRUE(SameBytes(reader.read(), Filled(16, 2)));
}

TEST_F(Tokens, EachHoldsTheBufferUntilItIsFirstOpened) {
  Process producer = Peer([](const Client& own, const Line& parent) {
    const Buffer buffer = own.allocate("host:0", kMiB);
    buffer.write(Filled(kMiB, 3));
    parent.Say(buffer.export_token());
    parent.Say(buffer.export_token());
  });
  const std::string first = producer.Hear();
  const std::string second = producer.Hear();
  ASSERT_EQ(producer.Wait(), 0);
  EXPECT_ERROR(client.open<Timeline>(first), "INVALID_ARGUMENT", "a buffer, not a timeline");
  client.open(first);
  client.open(first);
  EXPECT_TRUE(SameBytes(client.open(second + "\r\n").read(), Filled(kMiB, 3)));
  EXPECT_EQ(Used(), 0U);
  EXPECT_ERROR(client.open(first), "NOT_FOUND", "released");
}

TEST_F(Tokens, ThatAreDamagedOpenNothing) {
  std::string token = Allocate(1).export_token();
  EXPECT_ERROR(client.open(""), "INVALID_ARGUMENT", "not a whole token");
  EXPECT_ERROR(client.open(token.substr(0, 20)), "INVALID_ARGUMENT", "not a whole token");
  EXPECT_ERROR(client.open(std::string(kMiB, 'x')), "INVALID_ARGUMENT", "at most");
  token[12] ^= 1;
  EXPECT_ERROR(client.open(token), "NOT_FOUND", "opens nothing");
}

using Names = WithDaemon;

TEST_F(Names, AreListedReplacedAndRemoved) {
  Allocate(kMiB).publish("b/модель 1");
  client.timeline().publish("a", {.signal = true});
  const std::vector<Name> names = client.names();
  ASSERT_EQ(names.size(), 2U);
  EXPECT_THAT(names[0], ::testing::FieldsAre("a", "", 0, ACCELD_KIND_TIMELINE, true));
  EXPECT_THAT(names[1],
              ::testing::FieldsAre("b/модель 1", "host:0", kMiB, ACCELD_KIND_BUFFER, false));

  Buffer old = client.open_name("b/модель 1");
  Allocate(2 * kMiB).publish("b/модель 1", {.replace = true});
  EXPECT_EQ(client.open_name("b/модель 1").size(), 2 * kMiB);
  EXPECT_TRUE(SameBytes(old.read(), Filled(kMiB, 0)));
  EXPECT_EQ(Used(), 3 * kMiB);
  old.close();
  client.remove_name("b/модель 1");
  EXPECT_EQ(Used(), 0U);
  EXPECT_ERROR(client.remove_name("b/модель 1"), "NOT_FOUND", "no name");
}

TEST_F(Names, PublicationThatIsRefusedLeavesTheBufferWritable) {
  Allocate(1).publish("taken");
  const Buffer buffer = Allocate(1);
  EXPECT_ERROR(buffer.publish("taken"), "ALREADY_EXISTS", "\"taken\"");
  EXPECT_ERROR(buffer.publish(""), "INVALID_ARGUMENT", "1 to 255 bytes");
  EXPECT_ERROR(buffer.publish(std::string(256, 'n')), "INVALID_ARGUMENT", "not 256");
  EXPECT_ERROR(buffer.publish("two\nlines"), "INVALID_ARGUMENT", "two\\x0alines");
  EXPECT_ERROR(buffer.publish("caf\xe9"), "INVALID_ARGUMENT", "UTF-8");
  EXPECT_ERROR(buffer.publish(std::string("a\0b", 3)), "INVALID_ARGUMENT", "NUL");
  EXPECT_NO_THROW(buffer.write(Filled(1, 1)));
}

TEST_F(Names, PublishedBufferIsSealedUnlessItsPublisherSaysOtherwise) {
  const Buffer sealed = Allocate(kMiB);
  sealed.publish("sealed");
  const Mapping mapping = client.open_name("sealed").map();
  EXPECT_NE(mprotect(mapping.data(), kMiB, PROT_READ | PROT_WRITE), 0);
  const Mapping publishers = sealed.map();
  EXPECT_NE(mprotect(publishers.data(), kMiB, PROT_READ | PROT_WRITE), 0);

  const Buffer open = Allocate(4);
  open.publish("open", {.writable = true});
  daemon.Connect().open_name("open").write(Filled(4, 9));
  EXPECT_TRUE(SameBytes(open.read(), Filled(4, 9)));
}

TEST_F(Names, PublishingWaitsOnlyForWritesToThatBuffer) {
  const Queue queue = client.queue("host:0");
  const Timeline go = client.timeline();
  const Buffer written = Allocate(8);
  const Buffer only_read = Allocate(8);
  queue.wait(go, 1);
  queue.copy(client.open(written.export_token({.writable = true})), only_read);
  only_read.publish("read");
  EXPECT_ERROR(written.publish("written", {.timeout = 10ms}), "DEADLINE_EXCEEDED", "queued writes");
  go.signal(1);
  EXPECT_NO_THROW(written.publish("written"));
}

TEST_F(Names, BufferWhoseQueuedWriteFailedIsNotPublished) {
  const Queue queue = client.queue("host:0");
  Timeline doomed = client.timeline();
  const Buffer buffer = Allocate(8);
  const auto waited = client.open<Timeline>(doomed.export_token());
  queue.wait(waited, 1);
  queue.fill(buffer, 1);
  doomed.close();
  EXPECT_ERROR(queue.synchronize(), "ABORTED", "can signal");
  EXPECT_ERROR(buffer.publish("half-made"), "ABORTED", "queued writes");
  EXPECT_TRUE(client.names().empty());
}

TEST_F(Names, WriteThatFailedUnseenInAClosedQueueStopsPublishingToo) {
  const Buffer buffer = Allocate(8);
  {
    const Queue queue = client.queue("host:0");
    Timeline doomed = client.timeline();
    const Timeline after = client.timeline();
    queue.wait(doomed, 1);
    queue.fill(buffer, 1);
    queue.signal(after, 1);
    doomed.close();
    EXPECT_ERROR(after.wait(1), "ABORTED", "can signal");
  }
  client.queue("host:0");
  EXPECT_ERROR(buffer.publish("half-made"), "ABORTED", "queued writes");
}

TEST_F(Names, AnotherClientsWriteInProgressEndsBeforePublishingDoes) {
  const Buffer buffer = Allocate(200 * kMiB);
  const Mapping bytes = buffer.map();
  const Client other = daemon.Connect();
  const Buffer same = other.open(buffer.export_token({.writable = true}));
  const Queue queue = other.queue("host:0");
  const Timeline started = other.timeline();
  queue.fill(same.view(0, 1), 1);
  queue.signal(started, 1);
  queue.fill(same, 7);
  started.wait(1);
  buffer.publish("settled");
  const std::byte last = bytes.data()[buffer.size() - 1];
  // The fill either began in time and is whole, or was refused.
  const bool ran = Outcome([&] { queue.synchronize(); }) == "OK";
  EXPECT_EQ(last, ran ? std::byte{7} : std::byte{0});
}

TEST_F(Names, OpenWaitsForTheNameWhileOtherThreadsGoOn) {
  EXPECT_ERROR(client.open_name("late"), "NOT_FOUND", "\"late\"");
  EXPECT_ERROR(client.open_name("late", 5ms), "DEADLINE_EXCEEDED", "\"late\" within 5 ms");
  std::vector<std::jthread> openers(8);
  for (std::jthread& opener : openers) {
    opener = std::jthread([&] { EXPECT_EQ(client.open_name("late", forever).size(), 77U); });
  }
  for (int i = 0; i < 100; ++i) Allocate(1);
  Allocate(77).publish("late");
}

using OtherTenants = WithTenants;

TEST_F(OtherTenants, SeeNoNamesAndHaveTheirOwnWorker) {
  Allocate(5).publish("weights");
  Process stranger = Stranger([](const Client& own, const Line& parent) {
    parent.Say(Outcome([&] { own.open_name("weights"); }));
    parent.Say(Outcome([&] { own.remove_name("weights"); }));
    own.allocate("host:0", 6).publish("weights");
    parent.Say(Cat(own.names().size()));
  });
  EXPECT_THAT(stranger.Hear(), FailedWith("NOT_FOUND", "weights"));
  EXPECT_THAT(stranger.Hear(), FailedWith("NOT_FOUND", "weights"));
  EXPECT_EQ(stranger.Hear(), "1");
  EXPECT_EQ(client.open_name("weights").size(), 5U);
  EXPECT_EQ(daemon.workers().size(), 2U);
}

TEST_F(OtherTenants, ReadByCopyingAndMapOnlyWhatIsSealedOrMappable) {
  const Bytes data = RandomBytes(20 * kMiB, 1);
  const Buffer buffer = Allocate(data.size());
  buffer.write(data);
  const std::string read = buffer.export_token();
  const std::string mappable = buffer.export_token({.mappable = true});
  Process stranger = Stranger([&](const Client& own, const Line& parent) {
    const Buffer reader = own.open(read);
    parent.Say(reader.read() == data ? "same" : "different");
    parent.Say(Outcome([&] { reader.map(); }));
    parent.Say(Outcome([&] { reader.export_token({.mappable = true}); }));
    parent.Say(own.open(mappable).map().data()[7] == data[7] ? "same" : "different");
    parent.Hear();
    parent.Say(reader.map().data()[9] == data[9] ? "same" : "different");
  });
  EXPECT_EQ(stranger.Hear(), "same");
  EXPECT_THAT(stranger.Hear(), FailedWith("PERMISSION_DENIED", "another tenant's"));
  EXPECT_THAT(stranger.Hear(), FailedWith("PERMISSION_DENIED", "another tenant's"));
  EXPECT_EQ(stranger.Hear(), "same");
  buffer.publish("sealed");
  stranger.Say("sealed");
  EXPECT_EQ(stranger.Hear(), "same");
}

TEST_F(OtherTenants, PingPongOnTimelinesThroughClientsAndQueues) {
  constexpr uint64_t kRounds = 2000;
  const Timeline ping = client.timeline();
  const Timeline pong = client.timeline();
  const std::string ping_token = ping.export_token();
  const std::string pong_token = pong.export_token({.signal = true});
  Process stranger = Stranger([&](const Client& own, const Line& parent) {
    const auto in = own.open<Timeline>(ping_token);
    const auto out = own.open<Timeline>(pong_token);
    const Queue queue = own.queue("host:0");
    for (uint64_t round = 1; round <= kRounds; round += 2) {
      in.wait(round);
      out.signal(round);
      queue.wait(in, round + 1);
      queue.signal(out, round + 1);
    }
    parent.Hear();
  });
  for (uint64_t round = 1; round <= kRounds; ++round) {
    ping.signal(round);
    pong.wait(round, kPatience);
  }
  stranger.Kill();
  EXPECT_ERROR(pong.wait(kRounds + 1, kPatience), "ABORTED", "died");
  EXPECT_NO_THROW(ping.signal(kRounds + 1));
}

}  // namespace
}  // namespace acceld::testing
