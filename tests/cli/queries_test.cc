// accelctl's devices, ps, ls, rm and health, and its usage errors.
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "proto/base/sizes.h"
#include "tests/cli/fixture.h"

namespace acceld::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using Json = nlohmann::json;

Json Parse(const Output& output) { return Json::parse(output.out); }

TEST_F(Accelctl, DevicesShowsSizesAndAbsentVendors) {
  const Client client = daemon_.Connect();
  const Buffer buffer = client.allocate("host:1", 2 * kMiB);
  const Output text = Run({"devices"});
  EXPECT_THAT(text, Succeeds());
  EXPECT_THAT(text.out, ContainsRegex("\nhost:1 [^\n]* 2.0 MiB  64.0 MiB  "));

  const Json json = Parse(Run({"devices", "--json"}));
  EXPECT_EQ(json, Parse(Run({"--json", "devices"})));
  EXPECT_EQ(json.at("devices").at(1).at("used_bytes"), 2 * kMiB);
  EXPECT_EQ(json.at("devices").at(1).at("uuid"), client.devices()[1].uuid);
  std::vector<std::string> absent;
  for (const Json& entry : json.at("absent_vendors")) {
    const std::string reason = entry.at("reason");
    EXPECT_NE(reason, "");
    absent.push_back(entry.at("vendor"));
    EXPECT_THAT(text.out, HasSubstr(Cat("no ", absent.back(), " devices: ", reason)));
  }
  EXPECT_THAT(absent, ::testing::ElementsAre("cuda", "hip", "ze"));
}

TEST_F(Accelctl, PsShowsClientsButNotItself) {
  const Client client = connect({.dir = daemon_.dir(), .program = "train\x1b[2J"});
  const Buffer buffer = client.allocate("host:0", 4 * kMiB);
  EXPECT_THAT(Run({"ps"}).out,
              AllOf(ContainsRegex(Cat(getpid(), "  train.*  4.0 MiB")), Not(HasSubstr("\x1b"))));
  const Json clients = Parse(Run({"ps", "--json"})).at("clients");
  ASSERT_EQ(clients.size(), 1);
  EXPECT_EQ(clients[0].at("pid"), getpid());
  EXPECT_EQ(clients[0].at("held_bytes"), 4 * kMiB);
}

TEST_F(Accelctl, LsAlignsNamesOfAnyScript) {
  const Client client = daemon_.Connect();
  client.allocate("host:1", 1536).publish("模型");
  client.timeline().publish("frames", {.signal = true});
  std::string tenant = Cat(geteuid());
  std::string title = "TENANT";
  const size_t width = std::max(tenant.size(), title.size());
  tenant.resize(width, ' ');
  title.resize(width, ' ');
  EXPECT_EQ(Run({"ls"}).out, Cat("NAME    ", title, "  KIND      DEVICE     SIZE  ACCESS\n",  //
                                 "frames  ", tenant, "  timeline  -             -  writable\n",
                                 "模型    ", tenant, "  buffer    host:1  1.5 KiB  read-only\n"));
  const Json name = Parse(Run({"ls", "--json"})).at("names").at(1);
  EXPECT_EQ(name.at("name"), "模型");
  EXPECT_EQ(name.at("size"), 1536);
}

TEST_F(Accelctl, RmRemovesANameOnce) {
  const Client client = daemon_.Connect();
  client.allocate("host:0", 1).publish("old");
  EXPECT_EQ(Parse(Run({"rm", "old", "--json"})).at("removed"), "old");
  EXPECT_TRUE(client.names().empty());
  EXPECT_THAT(Run({"rm", "old"}), Complains(1, "\"old\""));
  EXPECT_EQ(Parse(Run({"ls", "--json"})).at("names"), Json::array());
}

TEST_F(Accelctl, AnotherUserGoesThroughThePublicSocket) {
  if (geteuid() != 0) GTEST_SKIP() << "running as another user takes root";
  ASSERT_THAT(Run({"put", "-", "roots"}, "x"), Succeeds());
  // The build folder may be closed to that user.
  const Output output = Shell(R"(
      cp "$2/accelctl" "$2"/../lib/libacceld.so* .
      guest() { LD_LIBRARY_PATH=. setpriv --reuid 1001 --regid 1001 --clear-groups ./accelctl "$@"; }
      guest put - guests </dev/null >/dev/null
      guest ls
      if guest rm roots --tenant 0 2>/dev/null; then exit 1; fi)");
  EXPECT_THAT(output, Succeeds());
  EXPECT_THAT(output.out, AllOf(HasSubstr("guests  1001"), Not(HasSubstr("roots"))));
  EXPECT_THAT(Run({"ls"}).out, AllOf(HasSubstr("guests"), HasSubstr("roots")));
  EXPECT_THAT(Run({"rm", "guests"}), Complains(1, "--tenant 1001"));
  EXPECT_THAT(Run({"rm", "guests", "--tenant", "1001"}), Succeeds());
}

TEST_F(Accelctl, HealthIsCriticalWithoutAnAcceleratorUnlessHostIsExpected) {
  const Output plain = Run({"health"});
  EXPECT_EQ(plain.status, 2);
  EXPECT_THAT(plain.out, AllOf(StartsWith("critical: "), HasSubstr("host:1  ready")));
  EXPECT_EQ(Run({"health", "--expect", "host=3"}).status, 2);
  EXPECT_EQ(Run({"health", "--expect", "host=1", "--expect", "cuda=1"}).status, 2);

  const Output ready = Run({"health", "--expect", "host=2", "--json"});
  EXPECT_THAT(ready, Succeeds());
  const Json json = Parse(ready);
  EXPECT_EQ(json.at("status"), "ready");
  EXPECT_EQ(json.at("devices").at(0).at("id"), "host:0");
  EXPECT_EQ(json.at("devices").at(0).at("state"), "ready");
  EXPECT_TRUE(json.at("devices").at(0).at("reason").is_string());
}

TEST_F(Accelctl, AHungDaemonIsAnErrorAndCritical) {
  kill(daemon_.pid(), SIGSTOP);
  EXPECT_THAT(Run({"ls", "--timeout", "100ms"}), Complains(1, "did not answer within 100 ms"));
  EXPECT_THAT(Run({"trace", "-", "--timeout", "100ms"}), Complains(1, "did not answer"));
  EXPECT_THAT(Run({"put", "-", "x", "--timeout", "100ms"}), Complains(1, "did not answer"));
  const Output health = Run({"health", "--expect", "host=1", "--timeout", "100ms"});
  EXPECT_EQ(health.status, 2);
  EXPECT_THAT(health.out, AllOf(StartsWith("critical: "), HasSubstr("did not answer")));
}

TEST_F(Accelctl, AHungGatewayIsCritical) {
  kill(ChildrenOf(daemon_.pid(), "acceld-gateway").at(0), SIGSTOP);
  EXPECT_EQ(Run({"health", "--expect", "host=1", "--timeout", "100ms"}).status, 2);
}

TEST_F(Accelctl, AnAbsentDaemonIsAnErrorAndCritical) {
  daemon_.Kill();
  EXPECT_THAT(Run({"get", "x", "-"}), Complains(1, daemon_.dir()));
  EXPECT_THAT(Run({"ps", "--dir", folder_.path()}), Complains(1, "Is acceld running?"));
  const Output health = Run({"health", "--json"});
  EXPECT_EQ(health.status, 2);
  EXPECT_EQ(Parse(health).at("status"), "critical");
  EXPECT_EQ(Parse(health).at("devices"), Json::array());
}

TEST_F(Accelctl, BadUsageExitsWithThree) {
  EXPECT_THAT(Run({"health", "--expect", "cuda"}), Complains(3, "VENDOR=N"));
  EXPECT_THAT(Run({"health", "--expect", "cuda=-1"}), Complains(3, "VENDOR=N"));
  EXPECT_THAT(Run({"health", "--timeout", "soon"}), Complains(3, "not a duration"));
  EXPECT_THAT(Run({"trace", "-", "--duration", "0s"}), Complains(3, "--duration"));
  EXPECT_THAT(Run({"put", "file"}), Complains(3, "NAME"));
  EXPECT_THAT(Run({"rm", "\xff"}), Complains(3, "not UTF-8"));
  EXPECT_THAT(Run({"dance"}), Complains(3, "dance"));
  EXPECT_EQ(Run({}).status, 3);
  EXPECT_EQ(Run({"--version"}).out, Cat("accelctl ", acceld_version(), '\n'));
}

TEST_F(Accelctl, OutputThatCannotBeWrittenIsAFailure) {
  EXPECT_THAT(Shell("accelctl devices >/dev/full"), Complains(1, "cannot write standard output"));
}

}  // namespace
}  // namespace acceld::testing
