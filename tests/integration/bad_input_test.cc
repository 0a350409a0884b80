// Bad input gets an error that names the cause, and at worst ends that client.
#include <fcntl.h>
#include <sys/resource.h>

#include "proto/shm/timeline.h"
#include "tests/integration/raw_client.h"

namespace acceld::testing {
namespace {

using shm::Op;

class BadInput : public WithDaemon {
 protected:
  // Whatever the test did, a well-behaved client of the same tenant is still served by one worker.
  void TearDown() override {
    queue.fill(buffer, 3);
    queue.synchronize(kPatience);
    EXPECT_TRUE(SameBytes(buffer.read(), Filled(64, 3)));
    EXPECT_NO_THROW(daemon.Connect().devices());
  }

  Queue queue = client.queue("host:0");
  Buffer buffer = Allocate(64);
  RawClient raw{daemon};
};

TEST_F(BadInput, AnotherProtocolVersionIsNamed) {
  EXPECT_THAT(raw.Allocate(1).outcome(), FailedWith("FAILED_PRECONDITION", "hello first"));
  EXPECT_THAT(raw.Hello(77).outcome(), FailedWith("FAILED_PRECONDITION", "protocol version 77"));
}

TEST_F(BadInput, RandomRequestsGetOneReplyEach) {
  raw.Hello();
  raw.Allocate(100);
  std::mt19937_64 random(1);
  int refused = 0;
  for (int i = 0; i < 5000; ++i) {
    // A plausible envelope, so that the bytes reach the handlers. Goodbye would end the test early.
    std::string inner(random() % 8, '\0');
    for (char& byte : inner)
      byte = static_cast<char>(random() % 3 == 0 ? random() : random() % 3 * 8);
    const auto field = static_cast<char>((3 + random() % 13) << 3 | 2);
    refused += raw.CallWith(Cat(field, static_cast<char>(inner.size()), inner)).reply.has_error();
  }
  EXPECT_GT(refused, 2500);
}

TEST_F(BadInput, OversizedMessageEndsTheClientBeforeItIsSent) {
  const std::string header = posix::EncodeFrame(1, std::string(kMiB, 'x'), 0).substr(0, 16);
  Must(posix::SendSome(raw.socket(), header, {}));
  EXPECT_THAT(raw.Receive().outcome(), FailedWith("INVALID_ARGUMENT", "over the limit"));
  EXPECT_THROW(raw.Receive(), std::runtime_error);
}

TEST_F(BadInput, DescriptorsThatNobodyAskedForAreClosed) {
  auto [watched, sent] = Must(posix::SocketPair());
  Must(posix::SendFrame(raw.socket(), 1, "", std::array{sent.get()}));
  sent = {};
  EXPECT_THAT(raw.Receive().outcome(), FailedWith("INVALID_ARGUMENT", "descriptor"));
  EXPECT_TRUE(IsReadable(watched.get(), kPatience));
}

TEST_F(BadInput, ClientThatNeverReadsIsNotHeardEither) {
  raw.Hello();
  v1::Request request;
  request.mutable_create_timeline();
  const std::string frame = posix::EncodeFrame(1, request.SerializeAsString(), 0);
  const size_t before = OpenDescriptors(daemon.pid());
  int sent = 0;
  for (int stalls = 0; stalls < 100; ++stalls) {
    while (Must(posix::SendSome(raw.socket(), frame, {})) > 0) ++sent;
    client.devices();
  }
  EXPECT_GT(sent, 20);
  EXPECT_LE(OpenDescriptors(daemon.pid()), before + 4);
  for (int i = 0; i < sent; ++i) ASSERT_EQ(raw.Receive().fds.size(), 2U);
}

TEST_F(BadInput, WaitingRequestsAreLimited) {
  raw.Hello();
  v1::Request request;
  request.mutable_open_name()->set_name("never");
  request.mutable_open_name()->set_timeout_ns(-1);
  for (uint32_t i = 0; i < limits::kCallsPerClient; ++i) {
    Must(posix::SendFrame(raw.socket(), 2, request.SerializeAsString()));
  }
  EXPECT_THAT(raw.Call(request).outcome(), FailedWith("RESOURCE_EXHAUSTED", "256 requests"));
}

TEST_F(BadInput, HealthRequestCannotAskForAHugeAnswer) {
  raw.Hello();
  v1::Request request;
  for (int i = 0; i < 1000; ++i) request.mutable_health()->add_expect()->set_count(1);
  EXPECT_THAT(raw.Call(request).outcome(), FailedWith("INVALID_ARGUMENT", "at most 256 bytes"));
}

TEST_F(BadInput, SlotThatIsTakenBackKeepsNoHoldOnItsTimeline) {
  raw.Hello();
  const Timeline timeline = client.timeline();
  const Handle handle = raw.Open(timeline.export_token()).handle();
  const RawClient::Ring ring = raw.OpenQueue();
  ring.producer->Push({Op::kWait, {handle, {}, 0, 0}});
  ring.producer->Push({Op::kWait, {handle, {}, 0, 1}});
  ASSERT_TRUE(Eventually([&] { return ring.producer->HasEnded(1); }));
  ring.raw.As<shm::RingLayout>()->slot(2).head = 0;
  v1::Request release;
  release.mutable_release()->set_handle(Raw(handle));
  EXPECT_EQ(raw.Call(release).outcome(), "OK");
}

TEST_F(BadInput, WorkerChecksEveryCommandItself) {
  raw.Hello();
  const Handle own = raw.Allocate(100).handle();
  const Handle read_only = raw.Open(buffer.export_token()).handle();
  const Timeline timeline = client.timeline();
  const Handle wait_only = raw.Open(timeline.export_token()).handle();
  const Shape eight = Shape::Contiguous(8);
  EXPECT_EQ(raw.Run({Op::kCopy, {own, read_only, 0, 0, eight}}), "OK");
  EXPECT_THAT(raw.Run({Op{9}, {}}), FailedWith("INVALID_ARGUMENT", "no opcode 9"));
  EXPECT_THAT(raw.Run({Op::kFill, {Handle{999}}}), FailedWith("NOT_FOUND", "999"));
  EXPECT_THAT(raw.Run({Op::kFill, {read_only, {}, 0, 0, eight}}),
              FailedWith("PERMISSION_DENIED", "read-only"));
  EXPECT_THAT(raw.Run({Op::kFill, {own, {}, 93, 0, eight}}), FailedWith("OUT_OF_RANGE", "7 bytes"));
  EXPECT_THAT(raw.Run({Op::kCopy, {own, own, 0, UINT64_MAX, eight}}),
              FailedWith("OUT_OF_RANGE", "do not fit"));
  EXPECT_THAT(raw.Run({Op::kCopy, {own, wait_only}}), FailedWith("INVALID_ARGUMENT", "timeline"));
  EXPECT_THAT(raw.Run({Op::kWait, {own}}), FailedWith("INVALID_ARGUMENT", "buffer"));
  EXPECT_THAT(raw.Run({Op::kSignal, {wait_only, {}, 0, 1}}),
              FailedWith("PERMISSION_DENIED", "only wait"));
  EXPECT_EQ(timeline.value(), 0U);
}

TEST_F(BadInput, ReleaseThatLiesAboutItsFencesFreesTheMemorySafely) {
  raw.Hello();
  const Handle big = raw.Allocate(128 * kMiB).handle();
  const RawClient::Ring ring = raw.OpenQueue();
  for (int i = 0; i < 4000; ++i) {
    ring.producer->Push({Op::kFill, {big, {}, 0, 1, Shape::Contiguous(128 * kMiB)}});
  }
  ASSERT_TRUE(Eventually([&] { return ring.producer->HasEnded(1); }));
  v1::Request release;
  release.mutable_release()->set_handle(Raw(big));
  EXPECT_EQ(raw.Call(release).outcome(), "OK");
  EXPECT_LT(Used(), kMiB);
  EXPECT_TRUE(Eventually([&] { return !ring.producer->status().ok(); }));
}

TEST_F(BadInput, SharedMemoryCannotBeShrunkUnderTheDaemon) {
  raw.Hello();
  v1::Request request;
  request.mutable_create_queue()->set_device("host:0");
  EXPECT_NE(ftruncate(raw.Call(request).fds.at(0).get(), 0), 0);
  request.mutable_create_timeline();
  EXPECT_NE(ftruncate(raw.Call(request).fds.at(0).get(), 0), 0);
  EXPECT_NE(ftruncate(raw.Allocate(kMiB).fds.at(0).get(), 0), 0);
}

TEST_F(BadInput, ClientOutOfDescriptorsGetsAnErrorAndLeaksNothing) {
  Process starved = Peer([](const Client& own, const Line& parent) {
    // UBSan needs a pipe the first time that it meets each type.
    own.allocate("host:0", 1);
    Outcome([&] { own.queue("no such device"); });
    Outcome([&] { own.queue("nor this one"); });
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    const rlim_t usual = std::exchange(limit.rlim_cur, 3);
    setrlimit(RLIMIT_NOFILE, &limit);
    acceld_buffer* lost = nullptr;
    const acceld_code code = acceld_client_allocate(own.get(), "host:0", kMiB, &lost);
    limit.rlim_cur = usual;
    setrlimit(RLIMIT_NOFILE, &limit);
    parent.Say(Cat(acceld_code_name(code), ": ", acceld_last_error()));
    parent.Say(Cat(UsedBytes(own) / kMiB));
  });
  EXPECT_THAT(starved.Hear(), FailedWith("RESOURCE_EXHAUSTED", "ulimit"));
  EXPECT_EQ(starved.Hear(), "0");
}

using BadTenants = WithTenants;

TEST_F(BadTenants, ReaderNeverGetsAnUnsealedDescriptor) {
  const Buffer buffer = Allocate(kMiB);
  Process stranger([&, token = buffer.export_token()](const Line& parent) {
    BecomeStranger();
    RawClient raw(daemon);
    raw.Hello();
    const RawClient::Answer opened = raw.Open(token);
    v1::Request map;
    map.mutable_map()->set_handle(Raw(opened.handle()));
    parent.Say(Cat(opened.outcome(), opened.fds.size(), raw.Call(map).fds.size()));
  });
  EXPECT_EQ(stranger.Hear(), "OK00");
}

TEST_F(BadTenants, WaiterThatScribblesOnItsTimelineMisleadsOnlyItself) {
  const Timeline timeline = client.timeline();
  Process stranger([&, token = timeline.export_token()](const Line& parent) {
    BecomeStranger();
    RawClient raw(daemon);
    raw.Hello();
    const std::vector<posix::Fd> fds = raw.Open(token).fds;
    const posix::Mapping page = Must(shm::Timeline::Map(fds.at(0).get()));
    std::memset(page.data(), 0x7f, page.size());
    // A doorbell on which any writer would block.
    fcntl(fds.at(1).get(), F_SETFL, 0);
    eventfd_write(fds.at(1).get(), UINT64_MAX - 1);
    parent.Say("scribbled");
    parent.Hear();
  });
  stranger.Hear();
  timeline.signal(1);
  EXPECT_EQ(daemon.Connect().open<Timeline>(timeline.export_token()).value(), 1U);
  EXPECT_ERROR(timeline.wait(2, 10ms), "DEADLINE_EXCEEDED", "at 1");
}

TEST_F(BadTenants, OneCannotUseUpTheBrokersDescriptors) {
  Process greedy([&](const Line& parent) {
    constexpr rlimit kFew{400, 400};
    setrlimit(RLIMIT_NOFILE, &kFew);
    const Daemon small;
    const Client own = small.Connect();
    std::vector<Buffer> buffers;
    parent.Say(Outcome([&] {
      while (true) buffers.push_back(own.allocate("host:0", 1));
    }));
    parent.Say(Outcome([&] { small.Connect(); }));
    Process other([&](const Line&) {
      BecomeStranger();
      small.Connect().allocate("host:0", 1);
    });
    parent.Say(Cat(other.Wait()));
  });
  EXPECT_THAT(greedy.Hear(), FailedWith("RESOURCE_EXHAUSTED", "descriptors"));
  EXPECT_THAT(greedy.Hear(), FailedWith("RESOURCE_EXHAUSTED", "descriptors"));
  EXPECT_EQ(greedy.Hear(), "0");
  EXPECT_EQ(greedy.Wait(), 0);
}

}  // namespace
}  // namespace acceld::testing
