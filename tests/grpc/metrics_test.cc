// /metrics, and the life of the process that serves it.
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "proto/base/sizes.h"
#include "proto/posix/frame.h"
#include "proto/posix/socket.h"
#include "tests/fakes/fake_hip.h"
#include "tests/support/daemon.h"
#include "tests/support/expect.h"

namespace acceld::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// A loopback port that the kernel gives to nobody else meanwhile. Until somebody listens on it, it
// can still be bound by a program that asks for it.
class Port {
 public:
  Port() {
    const int on = 1;
    setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    socklen_t size = sizeof address_;
    EXPECT_EQ(bind(socket_.get(), raw(), size), 0);
    EXPECT_EQ(getsockname(socket_.get(), raw(), &size), 0);
  }

  std::string address() const { return Cat("127.0.0.1:", ntohs(address_.sin_port)); }
  void Occupy() const { EXPECT_EQ(listen(socket_.get(), 1), 0); }

  // The whole response, or nothing if nobody listens.
  std::string Scrape() {
    const posix::Fd connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (::connect(connection.get(), raw(), sizeof address_) != 0) return "";
    Line(Must(posix::Fd::Duplicate(connection.get()))).Say("GET /metrics HTTP/1.0\r\n\r");
    std::string response(64 * kKiB, '\0');
    response.resize(std::max<ssize_t>(
        recv(connection.get(), response.data(), response.size(), MSG_WAITALL), 0));
    return response;
  }

 private:
  sockaddr* raw() { return reinterpret_cast<sockaddr*>(&address_); }

  posix::Fd socket_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

auto HasLine(const std::string& line) { return HasSubstr(Cat('\n', line, '\n')); }

class Metrics : public ::testing::Test {
 protected:
  bool EventuallyHas(const std::string& line) {
    return Eventually([&] { return ::testing::Value(port_.Scrape(), HasLine(line)); });
  }

  pid_t gateway() const { return ChildrenOf(daemon_.pid(), "acceld-gateway").at(0); }

  Port port_;
  Daemon daemon_{
      {.flags = {"--metrics", port_.address(), "--host-devices", "2", "--host-memory", "64M"},
       .gateway = true}};
};

TEST_F(Metrics, CountDevicesMemoryClientsAndBytes) {
  const Client client = daemon_.Connect();
  const Buffer src = client.allocate("host:0", 2 * kMiB);
  const Buffer dst = client.allocate("host:1", 2 * kMiB);
  const Queue queue = client.queue("host:0");
  queue.fill(src.view(0, 1000), 1);
  queue.copy(dst, src);
  queue.synchronize();
  dst.publish("a secret name");

  EXPECT_TRUE(EventuallyHas(R"(acceld_copied_bytes_total{device="host:1"} 2097152)"));
  const std::string text = port_.Scrape();
  for (const char* line :
       {R"(acceld_copied_bytes_total{device="host:0"} 0)",
        R"(acceld_filled_bytes_total{device="host:0"} 1000)",
        R"(acceld_device_memory_capacity_bytes{device="host:0"} 67108864)",
        R"(acceld_device_memory_used_bytes{device="host:0"} 2097152)",
        R"(acceld_device_buffers{device="host:1"} 1)", "acceld_clients 1", "acceld_workers 1",
        "acceld_names 1", "acceld_up 1", "# TYPE acceld_copied_bytes_total counter"}) {
    EXPECT_THAT(text, HasLine(line));
  }
  EXPECT_THAT(text, AllOf(HasSubstr(client.devices()[1].uuid), Not(HasSubstr("secret"))));
}

TEST(MetricsOfGpus, TellPeerCopiesFromStagedOnes) {
  const FakeHip hip;
  Port port;
  const Daemon daemon(
      {.flags = {"--metrics", port.address()}, .environment = hip.environment(), .gateway = true});
  const Client client = daemon.Connect();
  const Buffer dst = client.allocate("hip:0", 1000);
  const Queue queue = client.queue("hip:0");
  queue.copy(dst, client.allocate("hip:1", 1000));
  queue.copy(dst.view(0, 200), client.allocate("hip:2", 200));
  queue.copy(dst.view(0, 30), client.allocate("host:0", 30));
  queue.synchronize();

  const auto counted = AllOf(HasLine(R"(acceld_copied_bytes_total{device="hip:0"} 1230)"),
                             HasLine(R"(acceld_peer_copied_bytes_total{device="hip:0"} 1000)"),
                             HasLine(R"(acceld_staged_copied_bytes_total{device="hip:0"} 200)"));
  EXPECT_TRUE(Eventually([&] { return ::testing::Value(port.Scrape(), counted); }))
      << port.Scrape();
}

TEST_F(Metrics, CountDeaths) {
  Process victim([&](const Line& line) {
    const Client client = daemon_.Connect();
    client.queue("host:0").synchronize();
    line.Say("connected");
    line.Hear();
  });
  victim.Hear();
  kill(daemon_.workers().at(0), SIGKILL);
  EXPECT_TRUE(EventuallyHas("acceld_worker_deaths_total 1"));
  victim.Kill();
  EXPECT_TRUE(EventuallyHas("acceld_client_deaths_total 1"));
}

TEST_F(Metrics, ReportAHungBrokerAndNoStaleFigures) {
  EXPECT_THAT(port_.Scrape(), HasLine("acceld_up 1"));
  kill(daemon_.pid(), SIGSTOP);
  EXPECT_THAT(port_.Scrape(), AllOf(HasLine("acceld_up 0"), Not(HasSubstr("acceld_clients"))));
  kill(daemon_.pid(), SIGCONT);
  EXPECT_THAT(port_.Scrape(), HasLine("acceld_up 1"));
}

TEST_F(Metrics, ComeBackAfterTheGatewayIsKilled) {
  const Client client = daemon_.Connect();
  EXPECT_THAT(port_.Scrape(), HasLine("acceld_clients 1"));
  const pid_t first = gateway();
  kill(first, SIGKILL);
  ASSERT_TRUE(Eventually([&] { return IsGone(first); }));
  EXPECT_TRUE(EventuallyHas("acceld_clients 1"));
}

TEST_F(Metrics, EndWithTheBroker) {
  const pid_t pid = gateway();
  daemon_.Kill();
  EXPECT_TRUE(Eventually([&] { return IsGone(pid) && port_.Scrape().empty(); }));
}

TEST(MetricsPort, ThatIsBusyStopsTheDaemonWithTheCause) {
  const Port port;
  port.Occupy();
  EXPECT_THAT(
      [&] {
        Daemon({.flags = {"--metrics", port.address()}, .gateway = true});
      },
      ::testing::ThrowsMessage<std::runtime_error>(
          AllOf(HasSubstr(port.address()), HasSubstr("Address already in use"))));
}

TEST(MetricsAddress, ThatIsNotOneHostAndPortStopsTheDaemonWithTheCause) {
  const Port port;
  const std::string number = port.address().substr(port.address().rfind(':') + 1);
  const std::pair<std::string, const char*> cases[] = {
      {"", "names no host"},
      {number, "names no host"},
      {":" + number, "names no host"},
      {Cat(port.address(), ",", port.address()), "a single HOST:PORT"},
      {"127.0.0.1:", "from 1 to 65535"},
      {"127.0.0.1:0", "from 1 to 65535"},
      {"127.0.0.1:65536", "from 1 to 65535"},
  };
  for (const auto& refused : cases) {
    const auto start = [&] { Daemon({.flags = {"--metrics", refused.first}, .gateway = true}); };
    EXPECT_THAT(start, ::testing::ThrowsMessage<std::runtime_error>(HasSubstr(refused.second)))
        << refused.first;
  }
}

// The daemon makes only its default port optional, which no test may use. So this plays the broker.
TEST(MetricsPort, ThatIsBusyButOptionalIsAWarning) {
  const Port port;
  port.Occupy();
  const TempDir folder;
  auto log = Must(posix::SocketPair());
  auto link = Must(posix::SocketPair());
  const posix::Fd grpc = Must(posix::Listen(folder.path() / "grpc.sock", 0600));
  const posix::Fd admin = Must(posix::Listen(folder.path() / "admin.sock", 0600));
  Process gateway([&](const Line&) {
    int sources[] = {log.second.get(), link.second.get(), grpc.get(), admin.get()};
    for (int& fd : sources) fd = fcntl(fd, F_DUPFD_CLOEXEC, 10);
    for (int i = 0; i < 4; ++i) dup2(sources[i], STDERR_FILENO + i);
    Become({BuiltPath("bin/acceld-gateway"), "--metrics", port.address(), "--metrics-optional"},
           {});
  });
  link.second = {};

  EXPECT_THAT(Line(std::move(log.first)).Hear(),
              AllOf(HasSubstr("warning"), HasSubstr("Address already in use")));
  EXPECT_EQ(Outcome(posix::FrameReader(kKiB).Receive(link.first.get()).status()), "OK");
  link.first = {};
  EXPECT_EQ(gateway.Wait(), 0);
}

}  // namespace
}  // namespace acceld::testing
