// accelctl on a node with (fake) GPUs.
#include <unistd.h>

#include <csignal>
#include <map>
#include <nlohmann/json.hpp>

#include "proto/base/sizes.h"
#include "tests/cli/fixture.h"
#include "tests/fakes/fake_cuda.h"
#include "tests/fakes/fake_hip.h"

namespace acceld::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::StartsWith;
using Json = nlohmann::json;

// The fake is a base, so that it is there before the daemon.
class WithGpus : protected FakeCuda, public Accelctl {
 protected:
  WithGpus()
      : Accelctl(
            {.flags = {"--host-memory", "64M"}, .environment = environment(), .gateway = true}) {}
};

TEST_F(WithGpus, PutAndGetUseTheFirstAccelerator) {
  const Output output = Shell(R"(
      for size in 0 1 8388608 43000001; do
        head -c $size /dev/urandom >in
        accelctl put in data --replace
        accelctl get data - | cmp - in
      done)");
  EXPECT_THAT(output, Succeeds());
  EXPECT_THAT(output.out, HasSubstr("on cuda:0: 41.0 MiB"));
  EXPECT_EQ(count(fake::kPageableBytes), 0);
}

TEST_F(WithGpus, PutAndGetMakeDoWithLittleHostMemory) {
  const Client client = daemon_.Connect();
  const Buffer most = client.allocate("host:0", 62 * kMiB);
  EXPECT_THAT(Shell(R"(
      head -c 43000001 /dev/urandom >in
      accelctl put in data
      accelctl get data - | cmp - in)"),
              Succeeds());
}

TEST_F(WithGpus, AFailedTransferPublishesAndReplacesNothing) {
  ASSERT_THAT(Shell("head -c 20M /dev/urandom >in; accelctl put in good; echo old >out"),
              Succeeds());
  CrashAt("cuMemcpyAsync");
  EXPECT_THAT(Shell("accelctl put in bad"), Complains(1, "worker"));
  EXPECT_THAT(Shell("accelctl get good out"), Complains(1, "worker"));
  EXPECT_EQ(daemon_.Connect().names().size(), 1);
  EXPECT_EQ(Shell("cat out").out, "old\n");
}

TEST_F(WithGpus, HealthIsReadyUnlessMoreAreExpected) {
  EXPECT_THAT(Run({"health"}), Succeeds());
  EXPECT_THAT(Run({"health", "--expect", "cuda=3"}).out, StartsWith("ready"));
  EXPECT_EQ(Run({"health", "--expect", "cuda=4"}).status, 2);
}

TEST_F(WithGpus, HealthWarnsOfAFaultInWhatIsNotExpected) {
  CrashAt("cuInit");
  daemon_.Stop();
  daemon_.Start();
  const Output output = Run({"health", "--expect", "host=1"});
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.out, StartsWith("warning: cuda"));
}

struct Fakes {
  FakeCuda cuda;
  FakeHip hip;
};

class WithTwoVendors : protected Fakes, public Accelctl {
 protected:
  WithTwoVendors()
      : Accelctl({.flags = {"--no-peer", "cuda:0,cuda:1"},
                  .environment = JointEnvironment({&cuda, &hip}),
                  .gateway = true}) {}

  // Returns once it records into the file `trace`. What it says goes to the file `said`.
  Process StartTrace() const {
    Process process = Process::Exec({"sh", "-c", R"(cd "$1"; exec "$2" trace trace 2>said)", "sh",
                                     folder_.path(), BuiltPath("bin/accelctl")},
                                    {"ACCELD_DIR=" + daemon_.dir()});
    EXPECT_TRUE(Eventually([&] { return Shell("cat said").out.starts_with("tracing"); }));
    return process;
  }

  // By the name of each process in the trace, the names of the events on its threads.
  std::map<std::string, std::vector<std::string>> Events() const {
    std::map<int, std::string> devices;
    std::map<int, int> owners;
    std::map<std::string, std::vector<std::string>> events;
    const Json trace = Json::parse(Shell("cat trace").out);
    for (const Json& event : trace.at("traceEvents")) {
      const int pid = event.at("pid");
      if (event.at("ph") == "X") {
        EXPECT_EQ(owners.at(event.at("tid")), pid);
        events[devices.at(pid)].push_back(event.at("name"));
      } else if (event.at("name") == "process_name") {
        devices[pid] = event.at("args").at("name");
      } else {
        EXPECT_TRUE(owners.emplace(event.at("tid"), pid).second);
        EXPECT_THAT(event.at("args").dump(), HasSubstr(Cat("pid ", getpid(), " queue ")));
      }
    }
    return events;
  }
};

TEST_F(WithTwoVendors, TopologyShowsThePathsInNodeWideIds) {
  const std::string text = Run({"devices", "--topology"}).out;
  for (const char* line : {"BANDWIDTH +cuda:0 +cuda:1 +cuda:2 +hip:0 +hip:1 +hip:2\n",
                           "\ncuda:0 [^\n]*/s +- +off +staged +staged +staged +staged\n",
                           "\nhip:1 [^\n]*/s +staged +staged +staged +direct +- +staged\n",
                           "\nhost:0 ", "\nno ze devices: "}) {
    EXPECT_THAT(text, ContainsRegex(line));
  }
  const Json devices = Json::parse(Run({"devices", "--topology", "--json"}).out).at("devices");
  EXPECT_EQ(devices.at(0).at("peers"), Json::array());
  EXPECT_EQ(devices.at(0).at("peers_turned_off"), Json::array({"cuda:1"}));
  EXPECT_EQ(devices.at(3).at("peers"), Json::array({"hip:1"}));
  EXPECT_THAT(text,
              ContainsRegex("\nhip:0 +" + devices.at(3).at("pci_address").get<std::string>()));
}

TEST_F(WithTwoVendors, ATraceHasEachDevicesEventsOnItsOwnTracksAndLabelsAsText) {
  const Client client = connect({.dir = daemon_.dir(), .kernels = true});
  const Module module = client.load_module_file("host:0", BuiltPath("tests/kernels/host.module"));
  const Graph graph = client.graph();
  graph.kernel("host:0", module.kernel("nothing"), {}, {}, {}, "\"}]}\n\x1b[2J\xff");
  for (const char* device : {"cuda:0", "cuda:2", "hip:1"}) {
    graph.fill(device, client.allocate(device, 64), 1, {}, device);
  }
  const Queue queue = client.queue("hip:0");
  Process trace = StartTrace();
  queue.launch(graph.finalize());
  queue.synchronize();
  trace.Signal(SIGINT);
  ASSERT_EQ(trace.Wait(), 0);

  EXPECT_THAT(Shell("cat said").out, HasSubstr("wrote 4 events"));
  EXPECT_THAT(
      Events(),
      ElementsAre(
          Pair("cuda:0", ElementsAre("cuda:0: fill")), Pair("cuda:2", ElementsAre("cuda:2: fill")),
          Pair("hip:1", ElementsAre("hip:1: fill")),
          Pair("host:0", ElementsAre(Printable("\"}]}\n\x1b[2J\xff: kernel \"nothing\"")))));
}

TEST_F(WithTwoVendors, ATraceEndsAfterItsDurationAndAFailedOneReplacesNothing) {
  EXPECT_EQ(Json::parse(Shell("accelctl trace trace --duration 1ms --json").out).at("events"), 0);
  EXPECT_TRUE(Events().empty());

  ASSERT_THAT(Shell("echo old >trace"), Succeeds());
  Process trace = StartTrace();
  EXPECT_THAT(Shell("accelctl trace trace"), Complains(1, "under way already"));
  daemon_.Stop();
  EXPECT_EQ(trace.Wait(), 1);
  EXPECT_EQ(Shell("cat trace; ls -A").out, "old\nsaid\ntrace\n");
}

}  // namespace
}  // namespace acceld::testing
