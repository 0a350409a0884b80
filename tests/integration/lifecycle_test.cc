// Starting, stopping and connecting.
#include <filesystem>
#include <thread>

#include "proto/posix/directory.h"
#include "proto/posix/socket.h"
#include "tests/integration/fixture.h"

namespace acceld::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

Output RunDaemon(std::vector<std::string> flags) {
  flags.insert(flags.begin(), {BuiltPath("bin/acceld"), "--no-gateway"});
  return RunProgram(flags);
}

using Lifecycle = WithDaemon;

TEST_F(Lifecycle, CleanStopLeavesNoSocketOrChildButKeepsTheFolders) {
  const Queue queue = client.queue("host:0");
  const pid_t worker = daemon.workers().at(0);
  EXPECT_EQ(daemon.Stop(), 0);
  EXPECT_TRUE(IsGone(worker));
  EXPECT_TRUE(fs::is_empty(posix::PublicDir(daemon.dir())));
  EXPECT_ERROR(daemon.Connect(), "UNAVAILABLE", "start acceld");
}

TEST_F(Lifecycle, StaleSocketIsHarmless) {
  daemon.Kill();
  ASSERT_TRUE(fs::is_socket(posix::ClientSocket(daemon.dir())));
  EXPECT_ERROR(daemon.Connect(), "UNAVAILABLE", "start acceld");
  daemon.Start();
  EXPECT_NO_THROW(daemon.Connect().allocate("host:0", 1));
}

TEST_F(Lifecycle, SecondDaemonOnOneDirectoryIsRefusedAndHarmsNothing) {
  const Output second = RunDaemon({"--dir", daemon.dir()});
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr("another acceld is already serving"));
  EXPECT_NO_THROW(daemon.Connect());
}

TEST_F(Lifecycle, ConnectingStartsNoWorkerAndNoThread) {
  const auto threads = [] { return std::distance(fs::directory_iterator("/proc/self/task"), {}); };
  const auto before = threads();
  const Client other = daemon.Connect();
  other.timeline().signal(1);
  EXPECT_TRUE(daemon.workers().empty());
  other.queue("host:0").fill(other.allocate("host:0", 1), 1);
  EXPECT_EQ(threads(), before);
}

TEST_F(Lifecycle, IdleWorkerGoesAndCostsNothing) {
  const Buffer buffer = Allocate(8);
  const Timeline timeline = client.timeline();
  for (const uint8_t round : {1, 2}) {
    ASSERT_TRUE(Eventually([&] { return daemon.workers().empty() || round == 1; }));
    const Queue queue = client.queue("host:0");
    queue.fill(buffer, round);
    queue.signal(timeline, round);
    queue.synchronize();
    EXPECT_EQ(timeline.value(), round);
    EXPECT_TRUE(SameBytes(buffer.read(), Filled(8, round)));
  }
}

TEST_F(Lifecycle, DirectoryComesFromTheEnvironment) {
  Process child([&](const Line&) {
    setenv("ACCELD_DIR", daemon.dir().c_str(), 1);
    connect().timeline().publish("found");
  });
  EXPECT_EQ(child.Wait(), 0);
  EXPECT_EQ(client.names().size(), 1U);
}

TEST_F(Lifecycle, ConnectingToAStoppedDaemonTimesOut) {
  kill(daemon.pid(), SIGSTOP);
  EXPECT_ERROR(connect({.dir = daemon.dir(), .timeout = 20ms}), "DEADLINE_EXCEEDED", "answer");
  kill(daemon.pid(), SIGCONT);
}

TEST_F(Lifecycle, ForkedChildGetsAClearErrorAndLeavesItsParentUnharmed) {
  Buffer buffer = Allocate(8);
  Queue queue = client.queue("host:0");
  Timeline timeline = client.timeline();
  const Mapping mapping = buffer.map();
  Process child([&](const Line& parent) {
    parent.Say(Outcome([&] { Allocate(1); }));
    parent.Say(Outcome([&] { queue.fill(buffer, 1); }));
    parent.Say(Outcome([&] { timeline.wait(1); }));
    parent.Say(Outcome([&] { buffer.read(); }));
    mapping.data()[0] = std::byte{7};
    buffer.close();
    queue.close();
    timeline.close();
    client.close();
    daemon.Connect().allocate("host:0", 1);
  });
  for (int i = 0; i < 4; ++i)
    EXPECT_THAT(child.Hear(), FailedWith("FAILED_PRECONDITION", "forked"));
  EXPECT_EQ(child.Wait(), 0);
  queue.copy(buffer.view(1, 1), buffer.view(0, 1));
  queue.signal(timeline, 1);
  timeline.wait(1);
  EXPECT_EQ(buffer.read()[1], std::byte{7});
}

TEST_F(Lifecycle, ClosingAClientEndsItsBlockedCalls) {
  const Timeline never = client.timeline();
  const Client closing = daemon.Connect();
  const auto opened = closing.open<Timeline>(never.export_token());
  std::jthread on_timeline([&] { EXPECT_ERROR(opened.wait(1), "FAILED_PRECONDITION", "closed"); });
  std::jthread on_name([&] {
    EXPECT_THAT(Outcome([&] { closing.open_name("never", forever); }),
                ::testing::AnyOf(FailedWith("CANCELLED", "ended"),
                                 FailedWith("FAILED_PRECONDITION", "closed")));
  });
  for (int i = 0; i < 100; ++i) closing.devices();
  closing.close();
}

TEST(Flags, MistakesAreNamed) {
  const TempDir dir;
  const auto complaint = [&](const std::string& flag, const std::string& value) {
    const Output output = RunDaemon({"--dir", dir.path(), flag, value});
    EXPECT_NE(output.status, 0);
    return output.err;
  };
  EXPECT_THAT(complaint("--host-memory", "8 gigs"), HasSubstr("\"8 gigs\" is not a size"));
  EXPECT_THAT(complaint("--host-memory", "0"), HasSubstr("more than 0"));
  EXPECT_THAT(complaint("--host-devices", "0"), HasSubstr("--host-devices"));
  EXPECT_THAT(complaint("--spin", "maybe"), HasSubstr("--spin"));
  EXPECT_THAT(RunDaemon({"--dir", dir.path() / std::string(120, 'd')}).err,
              HasSubstr("use a shorter directory"));
}

TEST(Connecting, ToSomethingElseIsAClearError) {
  auto ends = Must(posix::SocketPair());
  Line(std::move(ends.second)).Say("HTTP/1.1 400 Bad Request");
  EXPECT_ERROR(connect({.socket = ends.first.release()}), "UNAVAILABLE", "not acceld");
}

}  // namespace
}  // namespace acceld::testing
