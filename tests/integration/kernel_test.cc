// Modules, kernels and their launches on a queue, as the client sees them.
#include <sys/stat.h>

#include <fstream>
#include <thread>

#include "tests/integration/kernel_fixture.h"
#include "tests/kernels/scalars.h"

#ifdef ACCELD_HAS_FAKE_CUDA
#include "tests/fakes/fake_cuda.h"
#endif

namespace acceld::testing {
namespace {

using Kernels = WithKernels;

static_assert(std::convertible_to<Wide, Argument> && std::convertible_to<Buffer, Argument>);
static_assert(!std::convertible_to<float*, Argument> &&
              !std::convertible_to<std::string, Argument> &&
              !std::convertible_to<decltype("text"), Argument>);

TEST_F(Kernels, OptionsOfTheFirstReleaseStillConnect) {
  const std::string dir = daemon.dir();
  // What lies past the old size is not the caller's, so it must not be read as a group.
  acceld_connect_options options{.struct_size = 40, .dir = dir.c_str(), .group = "\n"};
  acceld_client* raw = nullptr;
  ASSERT_EQ(acceld_connect(&options, &raw), ACCELD_OK) << acceld_last_error();
  EXPECT_ERROR(LoadTestModule(Client(raw)), "FAILED_PRECONDITION", "kernels");
  options.struct_size = 39;
  EXPECT_EQ(acceld_connect(&options, &raw), ACCELD_INVALID_ARGUMENT);
  options.struct_size = sizeof options;
  EXPECT_EQ(acceld_connect(&options, &raw), ACCELD_INVALID_ARGUMENT);
  EXPECT_THAT(acceld_last_error(), ::testing::HasSubstr("cannot join the group"));
}

TEST_F(Kernels, AGroupMayLoadModules) {
  const Client member = connect({.dir = daemon.dir(), .group = "training", .kernel_timeout = 1min});
  EXPECT_EQ(LoadTestModule(member).device(), "host:0");
}

TEST_F(Kernels, ScalarsOfEverySizeArrive) {
  const Buffer out = Allocate(sizeof(Scalars));
  Wide wide{};
  for (uint64_t i = 0; i < std::size(wide.words); ++i) wide.words[i] = ~i;
  queue.launch(module.kernel("echo"), {}, out, uint8_t{1}, uint16_t{2}, uint32_t{3}, uint64_t{4},
               5.5F, wide);
  queue.synchronize();
  Scalars got{};
  out.read_into(std::span(&got, 1));
  EXPECT_EQ(std::tuple(got.u8, got.u16, got.u32, got.u64, got.f32), std::tuple(1, 2, 3, 4, 5.5F));
  EXPECT_THAT(got.wide.words, ::testing::ElementsAreArray(wide.words));
}

TEST_F(Kernels, CCallsBuildTheSameArgumentsAndNodes) {
  const Buffer dst = Allocate(kSize);
  const Buffer src = Holding(Filled(kSize, 2));
  src.publish("src");
  const uint32_t salt = 3;
  const std::array arguments = {acceld_argument_view(dst.range()), acceld_argument_in(src.range()),
                                acceld_argument_scalar(&kSize, sizeof kSize),
                                acceld_argument_scalar(&salt, sizeof salt)};
  const acceld_geometry one{{1, 1, 1}, {1, 1, 1}};
  const Graph graph = client.graph();
  EXPECT_EQ(acceld_graph_kernel(graph.get(), {"host:1"}, mix.get(), one, nullptr, 4, nullptr),
            ACCELD_INVALID_ARGUMENT);
  EXPECT_EQ(acceld_graph_empty(graph.get(), {"host:1", nullptr, 1}, nullptr),
            ACCELD_INVALID_ARGUMENT);
  EXPECT_EQ(acceld_graph_empty(graph.get(), {}, nullptr), ACCELD_INVALID_ARGUMENT);
  ASSERT_EQ(
      acceld_graph_kernel(graph.get(), {"host:1"}, mix.get(), one, arguments.data(), 4, nullptr),
      ACCELD_OK);
  ASSERT_EQ(acceld_queue_launch(queue.get(), graph.finalize().get(), nullptr), ACCELD_OK);
  queue.synchronize();
  EXPECT_TRUE(SameBytes(dst.read(), Mixed(Bytes(kSize), Filled(kSize, 2), salt)));
}

TEST_F(Kernels, ModuleFromBytesRunsOnItsVendorsOtherDevices) {
  std::ifstream file(BuiltPath("tests/kernels/host.module"));
  const std::string image(std::istreambuf_iterator<char>(file), {});
  const Module loaded = client.load_module(client.devices()[1].uuid, image);
  EXPECT_EQ(loaded.device(), "host:1");
  const Buffer words = Allocate(6 * 9 * sizeof(uint32_t));
  const Queue other = client.queue("host:2");
  other.launch(loaded.kernel("survey"), {.grid = {1, 2, 3}, .block = {4, 5, 6}}, words);
  other.synchronize();
  std::array<uint32_t, 9> last{};
  words.read_into(last, words.size() - sizeof last);
  EXPECT_THAT(last, ::testing::ElementsAre(0, 1, 2, 1, 2, 3, 4, 5, 6));
}

TEST_F(Kernels, BadModulesAreRefusedWithTheCause) {
  const TempDir dir;
  const std::string path = dir.path() / "module";
  const auto load = [&] { client.load_module_file("host:0", path); };
  EXPECT_ERROR(load(), "NOT_FOUND", path);
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_ERROR(load(), "INVALID_ARGUMENT", "not a regular file");
  std::filesystem::remove(path);
  std::filesystem::copy(BuiltPath("tests/kernels/host.module"), path);
  std::filesystem::resize_file(path, uint64_t{1} << 40);
  EXPECT_ERROR(load(), "INVALID_ARGUMENT", "256");
  std::filesystem::resize_file(path, 1000);
  EXPECT_ERROR(load(), "INVALID_ARGUMENT", path);
  EXPECT_ERROR(client.load_module("host:0", Bytes()), "INVALID_ARGUMENT", "not 0 bytes");
  EXPECT_ERROR(client.load_module("gpu:7", Bytes(1)), "NOT_FOUND", "gpu:7");
  EXPECT_ERROR(module.kernel("absent"), "NOT_FOUND", "absent");
  EXPECT_ERROR(module.kernel(std::string(kMiB, 'k')), "INVALID_ARGUMENT", "at most 4096 bytes");
}

TEST_F(Kernels, MistakesNameTheKernelAndLeaveTheQueueUsable) {
  const Buffer buffer = Allocate(kSize);
  const Buffer frozen = Holding(Filled(kSize, 3));
  frozen.publish("frozen");
  const auto refusal = [&](const Arguments& arguments, const LaunchGeometry& geometry = {}) {
    std::string outcome = Outcome([&] { queue.launch(mix, geometry, arguments); });
    EXPECT_THAT(outcome, ::testing::HasSubstr("kernel \"mix\""));
    return outcome;
  };
  const auto invalid = [](const char* part) { return FailedWith("INVALID_ARGUMENT", part); };
  EXPECT_THAT(refusal({buffer, buffer, kSize}), invalid("takes 4 arguments, not 3"));
  EXPECT_THAT(refusal({buffer, buffer, 64, 1}), invalid("argument 2 has 4 bytes"));
  EXPECT_THAT(refusal({buffer, buffer, buffer, 1}), invalid("argument 2 is a view"));
  EXPECT_THAT(refusal({buffer, kSize, kSize, 1}), invalid("argument 1 is a scalar"));
  EXPECT_THAT(refusal({buffer, buffer, kSize, 1}, {.grid = {1, 0}}), invalid("extent of 0"));
  EXPECT_THAT(refusal({buffer, plain.allocate("host:0", 1), kSize, 1}), invalid("another client"));
  EXPECT_THAT(refusal({buffer, slot(0, kSize), kSize, 1}), invalid("only in a graph"));
  EXPECT_THAT(refusal({buffer, Buffer(), kSize, 1}), invalid("closed"));
  EXPECT_THAT(refusal(Arguments(257, 1)), invalid("at most 256 arguments"));
  EXPECT_THAT(refusal(Arguments(40, Wide{})), invalid("at most 4096 bytes"));
  EXPECT_THAT(refusal({Argument::from_bytes(Bytes(kMiB))}), invalid("more than 4096 bytes"));
  EXPECT_THAT(refusal({buffer, frozen, kSize, 1}), FailedWith("PERMISSION_DENIED", "in(view)"));
  const Scratch elsewhere = client.queue("host:0").pool(kSize).allocate(kSize);
  EXPECT_THAT(refusal({buffer, elsewhere, kSize, 1}), invalid("pool's own queue"));
  EXPECT_ERROR(plain.queue("host:0").launch(mix, {}), "INVALID_ARGUMENT", "another client's");

  queue.launch(mix, {}, buffer, nullptr, uint64_t{0}, 0);
  queue.launch(mix, {4, 16}, buffer, in(frozen), kSize, 1);
  queue.synchronize();
  EXPECT_TRUE(SameBytes(buffer.read(), Mixed(Filled(kSize, 0), Filled(kSize, 3), 1)));
}

TEST_F(Kernels, OnlyKernelsOfDifferentVendorsCombine) {
  EXPECT_ERROR(Kernel::combine({mix, module.kernel("echo")}), "INVALID_ARGUMENT",
               "both are for host");
  EXPECT_ERROR(Kernel::combine({}), "INVALID_ARGUMENT", "no kernels");
  EXPECT_ERROR(Kernel::combine({mix, Kernel()}), "INVALID_ARGUMENT", "closed");
  EXPECT_ERROR(Kernel::combine({mix, LoadTestModule(ConnectWithKernels()).kernel("mix")}),
               "INVALID_ARGUMENT", "different clients");
}

TEST_F(Kernels, LaunchesWaitForAllTheRoomThatTheyTake) {
  const Buffer dst = Allocate(kSize);
  const Bytes data = RandomBytes(kSize, 1);
  const Buffer src = Holding(data);
  EXPECT_EQ(room({dst, Wide{}, 1}), 1U + 1 + 3 + 1);
  const Timeline go = client.timeline();
  queue.wait(go, 1);
  constexpr uint32_t kLaunches = limits::kCommandsPerQueue;
  std::jthread submitter([&] {
    for (uint32_t salt = 0; salt < kLaunches; ++salt)
      queue.launch(mix, {}, dst, in(src), kSize, salt);
  });
  EXPECT_TRUE(Eventually([&] { return Outcome([&] { queue.reserve(5, 0s); }) != "OK"; }));
  go.signal(1);
  submitter.join();
  queue.synchronize();
  Bytes expected(kSize);
  for (uint32_t salt = 0; salt < kLaunches; ++salt) expected = Mixed(expected, data, salt);
  EXPECT_TRUE(SameBytes(dst.read(), expected));
}

TEST_F(Kernels, WhatALaunchUsesMayBeClosedAndPublishingWaitsForIt) {
  const Buffer dst = Allocate(kSize);
  const Buffer read = Allocate(kSize);
  const Timeline go = client.timeline();
  queue.wait(go, 1);
  queue.launch(LoadTestModule(client).kernel("mix"), {}, dst, in(Holding(Filled(kSize, 9))), kSize,
               2);
  queue.launch(mix, {}, Allocate(kSize), in(read), kSize, 2);
  read.publish("read", {.timeout = 0s});
  EXPECT_ERROR(dst.publish("dst", {.timeout = 1ms}), "DEADLINE_EXCEEDED", "queued writes");
  go.signal(1);
  dst.publish("dst");
  EXPECT_TRUE(SameBytes(dst.read(), Mixed(Filled(kSize, 0), Filled(kSize, 9), 2)));
  queue.synchronize();
}

TEST_F(Kernels, WhatWasLostWithItsWorkerIsRefusedAtTheCall) {
  const Buffer buffer = Allocate(kSize);
  const Graph with_kernel = client.graph();
  with_kernel.kernel("host:0", module.kernel("nothing"), {}, {}, {}, "idle");
  const Graph graph = client.graph();
  graph.fill("host:0", buffer, 4);
  const Executable lost = graph.finalize();
  LoseWorker();
  EXPECT_ERROR(queue.launch(mix, {}, buffer, buffer, kSize, 0), "ABORTED", "load it again");
  EXPECT_ERROR(queue.launch(lost), "ABORTED", "build its graph again");
  EXPECT_ERROR(with_kernel.finalize(), "ABORTED", "node 0 (\"idle\")");
  queue.launch(LoadTestModule(client).kernel("nothing"), {});
  Run(graph.finalize());
  EXPECT_TRUE(SameBytes(buffer.read(), Filled(kSize, 4)));
}

#ifdef ACCELD_HAS_FAKE_CUDA
TEST(KernelsOfVendors, EachDeviceTakesItsOwnIncarnationAndBuffers) {
  const FakeCuda cuda;
  const Daemon daemon({.environment = cuda.environment()});
  const Client client = connect({.dir = daemon.dir(), .kernels = true});
  const Kernel for_host = LoadTestModule(client).kernel("mix");
  const Kernel mix = Kernel::combine({for_host, LoadTestModule(client, "cuda").kernel("mix")});
  constexpr uint64_t kSize = 64;
  const Buffer on_host = client.allocate("host:0", kSize);
  const Buffer on_gpu = client.allocate("cuda:0", kSize);
  const Queue cpu = client.queue("host:0");
  const Queue gpu = client.queue("cuda:0");
  EXPECT_ERROR(gpu.launch(for_host, {}, on_gpu, on_gpu, kSize, 0), "INVALID_ARGUMENT",
               "no incarnation for cuda:0");
  EXPECT_ERROR(cpu.launch(mix, {}, on_host, in(on_gpu), kSize, 0), "INVALID_ARGUMENT",
               "argument 1: a host kernel cannot reach a buffer on cuda:0");

  const Graph graph = client.graph();
  const Node node = graph.kernel("any", mix, {}, {slot(0, kSize), in(on_host), kSize, 7});
  const Executable on_cpu = graph.finalize("host:0");
  EXPECT_ERROR(cpu.launch(on_cpu, {on_gpu}), "INVALID_ARGUMENT", "slot 0: a host kernel cannot");
  EXPECT_ERROR(on_cpu.update_argument(node, 1, in(on_gpu)), "INVALID_ARGUMENT", "cannot reach");
  cpu.launch(graph.finalize("cuda:0"), {on_gpu});
  cpu.launch(on_cpu, {on_host});
  cpu.synchronize();
  EXPECT_TRUE(SameBytes(on_gpu.read(), Mixed(Bytes(kSize), Bytes(kSize), 7)));
  EXPECT_TRUE(SameBytes(on_host.read(), on_gpu.read()));

  graph.kernel("any", for_host, {}, {on_gpu, on_host, kSize, 7}, {}, "late");
  EXPECT_ERROR(graph.finalize("cuda:1"), "INVALID_ARGUMENT",
               "node 1 (\"late\"): kernel \"mix\": it has no incarnation for cuda:1");
  EXPECT_ERROR(graph.finalize("host:0"), "INVALID_ARGUMENT", "node 1 (\"late\")");
}
#endif

}  // namespace
}  // namespace acceld::testing
