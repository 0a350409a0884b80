// All three vendors' fakes and two host devices in one daemon.
#include "tests/conformance/random_graph.h"
#include "tests/fakes/fake_cuda.h"
#include "tests/fakes/fake_hip.h"
#include "tests/fakes/fake_ze.h"
#include "tests/integration/raw_client.h"

namespace acceld::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Vendors : public ::testing::Test {
 protected:
  explicit Vendors(const fake::Machine& intel = {}) : ze(intel) {}

  void Start(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"--host-devices", "2"});
    client = daemon.emplace(DaemonOptions{flags, JointEnvironment({&cuda, &hip, &ze})}).Connect();
    for (const Device& device : client.devices()) devices.push_back(device.id);
  }

  // A copy that takes several turns of the scratch memory, and a strided one, for each pair.
  void ExpectCopiesBetween(const std::vector<std::string>& ids) const {
    std::vector<Twin> twins;
    twins.reserve(ids.size());
    for (const std::string& id : ids) twins.emplace_back(client, id, 11 * kMiB + 1);
    const Queue queue = client.queue(ids.front());
    Shuffler shuffler(queue, 1);
    for (Twin& dst : twins) {
      for (Twin& src : twins) {
        const uint64_t size = dst.expected.size() - 3;
        queue.copy(dst.buffer.view(3, size), src.buffer.view(0, size));
        std::memmove(&dst.expected[3], src.expected.data(), size);
        shuffler.CopyStrided(src, dst);
      }
      queue.synchronize(kPatience);
      ASSERT_TRUE(dst.Agrees()) << dst.buffer.device();
    }
    for (const Twin& twin : twins) EXPECT_TRUE(twin.Agrees()) << twin.buffer.device();
  }

  // How many of a copy's bytes the driver moved from one GPU straight to another.
  uint64_t PeerBytes(const FakeDriver& driver, const std::string& to,
                     const std::string& from) const {
    const Twin src(client, from, kCopyBytes);
    const Buffer dst = client.allocate(to, kCopyBytes);
    const uint64_t before = driver.count(fake::kPeerBytes);
    const Queue queue = client.queue(to);
    queue.copy(dst, src.buffer);
    queue.synchronize(kPatience);
    EXPECT_TRUE(SameBytes(dst.read(), src.expected));
    return driver.count(fake::kPeerBytes) - before;
  }

  v1::Device Describe(const std::string& id) const {
    RawClient raw(*daemon);
    const RawClient::Answer greeting = raw.Hello();
    v1::Request request;
    request.mutable_list_devices();
    const auto index = std::find(devices.begin(), devices.end(), id) - devices.begin();
    return raw.Call(request).reply.devices().devices(static_cast<int>(index));
  }

  static constexpr uint64_t kCopyBytes = 100'000;

  FakeCuda cuda;
  FakeHip hip;
  FakeZe ze;
  std::optional<Daemon> daemon;
  Client client;
  std::vector<std::string> devices;
};

TEST_F(Vendors, CopiesBetweenEveryPairGiveTheRightBytes) {
  Start();
  ASSERT_THAT(devices, ElementsAre("cuda:0", "cuda:1", "cuda:2", "hip:0", "hip:1", "hip:2", "ze:0",
                                   "ze:1", "ze:2", "host:0", "host:1"));
  ExpectCopiesBetween(devices);
}

TEST_F(Vendors, OneGraphSpansAllOfThem) {
  Start();
  ExpectRandomGraphsAgree(Coder(*daemon, devices), devices, 3, 16);
}

TEST_F(Vendors, PeersCopyDirectlyThoughAnotherVendorComesFirst) {
  Start();
  const std::array<std::pair<std::string, const FakeDriver*>, 3> vendors = {
      {{"cuda", &cuda}, {"hip", &hip}, {"ze", &ze}}};
  for (const auto& [name, driver] : vendors) {
    EXPECT_THAT(Describe(name + ":1").peers(), ElementsAre(name + ":0"));
    EXPECT_THAT(Describe(name + ":2").peers(), IsEmpty());
    EXPECT_EQ(PeerBytes(*driver, name + ":0", name + ":1"), kCopyBytes) << name;
    EXPECT_EQ(PeerBytes(*driver, name + ":1", name + ":0"), kCopyBytes) << name;
    EXPECT_EQ(PeerBytes(*driver, name + ":0", name + ":2"), 0) << name;
  }
}

TEST_F(Vendors, OperatorTurnsAPairOffBothWays) {
  Start({"--no-peer", "hip:1, hip:0", "--no-peer", "all,ze:1", "--no-peer", "cuda:0,cuda:7"});
  EXPECT_EQ(PeerBytes(hip, "hip:0", "hip:1") + PeerBytes(hip, "hip:1", "hip:0"), 0);
  EXPECT_EQ(PeerBytes(ze, "ze:0", "ze:1") + PeerBytes(ze, "ze:1", "ze:0"), 0);
  EXPECT_EQ(PeerBytes(cuda, "cuda:0", "cuda:1"), kCopyBytes);
  EXPECT_THAT(Describe("hip:0").peers(), IsEmpty());
  EXPECT_THAT(Describe("hip:0").peers_turned_off(), ElementsAre("hip:1"));
  EXPECT_THAT(daemon->log(), ::testing::HasSubstr("--no-peer: there is no device \"cuda:7\""));

  const Coder coder(*daemon, {"hip:0"});
  const Graph graph = coder.client.graph();
  graph.kernel("hip:0", coder["survey"], {}, {coder.client.allocate("hip:1", 64)});
  EXPECT_ERROR(graph.finalize(), "FAILED_PRECONDITION", "hip:0 has no peer access to hip:1");

  for (const char* pair : {"cuda:0", "cuda:0,cuda:0", "cuda:0,cuda1", "cuda:0,host:0", "a,b,c"}) {
    EXPECT_THAT(RunProgram({BuiltPath("bin/acceld"), "--no-peer", pair}).err,
                ::testing::HasSubstr("is not two accelerators"));
  }
}

TEST_F(Vendors, OneThatFailsAtStartCostsOnlyItsOwnDevices) {
  cuda.CrashAt("cuInit");
  hip.HangAt("hipInit");
  Start({"--driver-timeout", "3s"});
  ASSERT_THAT(devices, ElementsAre("ze:0", "ze:1", "ze:2", "host:0", "host:1"));
  EXPECT_ERROR(client.allocate("cuda:0", 1), "NOT_FOUND",
               "cuda: the process that asked the driver");
  EXPECT_ERROR(client.allocate("hip:0", 1), "NOT_FOUND", "hip: the driver did not answer");
  EXPECT_EQ(PeerBytes(ze, "ze:0", "ze:1"), kCopyBytes);
}

TEST_F(Vendors, MoreStagedCopiesThanScratchAreasTakeTurns) {
  Start();
  const Twin src(client, "cuda:0", 3 * kMiB);
  const Timeline go = client.timeline();
  std::vector<std::pair<Queue, Buffer>> copies(2 * limits::kScratchAreas + 1);
  for (auto& [queue, dst] : copies) {
    (queue = client.queue("hip:0")).wait(go, 1);
    queue.copy(dst = client.allocate("hip:0", src.expected.size()), src.buffer);
  }
  go.signal(1);
  for (const auto& [queue, dst] : copies) {
    queue.synchronize(kPatience);
    EXPECT_TRUE(SameBytes(dst.read(), src.expected));
  }
}

class VendorsWithOldIntelDriver : public Vendors {
 protected:
  VendorsWithOldIntelDriver() : Vendors({.driver_version = fake::ze::kRelease2023}) {}
};

TEST_F(VendorsWithOldIntelDriver, CopiesPassThroughTheDriversOwnHostMemory) {
  Start();
  ExpectCopiesBetween({"ze:0", "ze:2", "cuda:0", "host:1"});
}

}  // namespace
}  // namespace acceld::testing
