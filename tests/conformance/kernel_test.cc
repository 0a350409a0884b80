// Kernels and graphs on each backend.
#include <fstream>
#include <iterator>

#include "proto/base/sizes.h"
#include "tests/conformance/fixture.h"
#include "tests/conformance/random_graph.h"
#include "tests/kernels/scalars.h"

namespace acceld::testing {
namespace {

using namespace std::chrono_literals;

template <typename T>
std::vector<T> ValuesIn(const View& view) {
  std::vector<T> values(view.size() / sizeof(T));
  view.read_into(values);
  return values;
}

// Launches `mix` once, and checks the result.
void ExpectMixes(const Coder& coder, const std::string& device) {
  Twin dst(coder.client, device, 1000);
  const Twin src(coder.client, device, 1000);
  const Queue queue = coder.client.queue(device);
  queue.launch(coder["mix"], {3, 64}, dst.buffer, in(src.buffer), uint64_t{1000}, 7U);
  queue.synchronize(kPatience);
  ReferenceMix(dst.expected, src.expected, 7);
  EXPECT_TRUE(dst.Agrees());
}

TEST_P(Conformance, KernelsRunInOrderWithCopiesOnEveryDevice) {
  const Coder coder(*daemon, devices);
  const Kernel mix = coder["mix"];
  constexpr uint64_t kSize = 50'003;
  Twin far(coder.client, devices.back(), kSize);
  for (const std::string& on : devices) {
    std::array twins = {Twin(coder.client, on, kSize), Twin(coder.client, on, kSize)};
    const Queue own = coder.client.queue(on);
    Shuffler shuffler(own, 1);
    for (uint32_t i = 0; i < 20; ++i) {
      Twin& dst = twins[i % 2];
      Twin& src = twins[1 - i % 2];
      shuffler.Any(src, far);
      own.launch(mix, {1 + i, 32}, dst.buffer, in(src.buffer), kSize, i);
      ReferenceMix(dst.expected, src.expected, i);
      shuffler.Any(far, dst);
    }
    own.synchronize(kPatience);
    EXPECT_TRUE(twins[0].Agrees() && twins[1].Agrees() && far.Agrees()) << on;
  }
}

TEST_P(Conformance, KernelGetsItsGeometryScalarsAndSharedMemory) {
  const Coder coder(*daemon, {device});
  const Buffer survey = coder.client.allocate(device, 2 * 3 * 5 * 9 * sizeof(uint32_t));
  coder.queue.launch(coder["survey"], {{2, 3, 5}, {4, 2, 3}}, survey);

  const Buffer echo = coder.client.allocate(device, 256 + sizeof(Scalars));
  Wide wide{};
  std::iota(std::begin(wide.words), std::end(wide.words), uint64_t{1} << 60);
  coder.queue.launch(coder["echo"], {}, echo.view(256, sizeof(Scalars)), uint8_t{201},
                     uint16_t{60'001}, 4'000'000'001U, UINT64_MAX - 1, 2.5F, wide);

  std::vector<uint32_t> words(3 * 64);
  std::iota(words.begin(), words.end(), 0);
  const Buffer reversed = coder.client.allocate(device, words.size() * sizeof(uint32_t));
  reversed.write(words);
  coder.queue.launch(coder["reverse"], {3, 64, 64 * sizeof(uint32_t)}, reversed);
  coder.queue.synchronize(kPatience);

  std::vector<uint32_t> blocks;
  for (uint32_t i = 0; i < 2 * 3 * 5; ++i)
    blocks.insert(blocks.end(), {i % 2, i / 2 % 3, i / 6, 2, 3, 5, 4, 2, 3});
  EXPECT_EQ(ValuesIn<uint32_t>(survey), blocks);
  const Scalars got = ValuesIn<Scalars>(echo.view(256, sizeof(Scalars))).front();
  EXPECT_EQ(std::tuple(got.u8, got.u16, got.u32, got.u64, got.f32),
            std::tuple(201, 60'001, 4'000'000'001U, UINT64_MAX - 1, 2.5F));
  EXPECT_EQ(std::memcmp(&got.wide, &wide, sizeof wide), 0);
  for (auto row = words.begin(); row != words.end(); row += 64) std::reverse(row, row + 64);
  EXPECT_EQ(ValuesIn<uint32_t>(reversed), words);
}

TEST_P(Conformance, BadModulesAndLaunchesNameTheirCause) {
  const Coder coder(*daemon, {device});
  std::ifstream file(BuiltPath("tests/kernels/" + VendorOfDevice(device) + ".module"),
                     std::ios::binary);
  const std::string image(std::istreambuf_iterator<char>(file), {});
  EXPECT_ERROR(client.load_module(device, image), "FAILED_PRECONDITION", "`kernels` or a `group`");
  for (const size_t size : {size_t{1}, size_t{21}, image.size() - 8}) {
    EXPECT_ERROR(coder.client.load_module(device, image.substr(0, size)), "INVALID_ARGUMENT",
                 "cannot load the module on " + device);
  }
  EXPECT_ERROR(coder["absent"], "NOT_FOUND", "absent");

  const Buffer buffer = coder.client.allocate(device, 64);
  EXPECT_ERROR(coder.queue.launch(coder["mix"], {}, buffer, buffer, 64U, 1U), "INVALID_ARGUMENT",
               "argument 2");
  const Graph graph = coder.client.graph();
  graph.kernel(device, coder["nothing"], {.shared_bytes = UINT32_MAX}, {}, {graph.empty(device)},
               "greedy");
  EXPECT_ERROR(graph.finalize(), "INVALID_ARGUMENT",
               "node 1 (\"greedy\") on " + device + ": kernel \"nothing\"");
  ExpectMixes(coder, device);
}

TEST_P(Conformance, FaultingKernelCostsOnlyItsOwnWorker) {
  const Coder neighbour(*daemon, {device});
  const Coder coder(*daemon, {device});
  const Twin kept(coder.client, device, 5000);
  const Timeline done = coder.client.timeline();
  const Timeline seen = client.open<Timeline>(done.export_token());
  const Kernel nothing = coder["nothing"];
  const Graph graph = coder.client.graph();
  graph.signal(device, done, 1, {graph.kernel(device, coder["fault"], {})});
  const Executable executable = graph.finalize();
  coder.queue.launch(executable);

  EXPECT_ERROR(coder.queue.synchronize(kPatience), "ABORTED", "buffers are intact");
  EXPECT_ERROR(seen.wait(1, kPatience), "ABORTED", "worker");
  EXPECT_TRUE(kept.Agrees());
  const Queue next = coder.client.queue(device);
  EXPECT_ERROR(next.launch(nothing, {}), "ABORTED", "worker");
  EXPECT_ERROR(next.launch(executable), "ABORTED", "worker");
  next.fill(kept.buffer, 3);
  next.synchronize(kPatience);
  EXPECT_TRUE(SameBytes(kept.buffer.read(), Filled(5000, 3)));
  ExpectMixes(neighbour, device);
}

TEST_P(Conformance, EndlessKernelEndsWithItsClient) {
  const Bytes bytes = RandomBytes(5000, 1);
  const Buffer shared = Holding(device, bytes);
  const std::string token = shared.export_token({.writable = true});
  Process endless([&](const Line& parent) {
    const Coder coder(*daemon, {device});
    const Buffer opened = coder.client.open(token);
    const Flags flags(coder.client);
    coder.queue.launch(coder["meet"], {}, flags[0], flags[1]);
    coder.queue.fill(opened, 0);
    parent.Say(flags.Await(0) ? "running" : "not started");
    parent.Hear();
  });
  ASSERT_EQ(endless.Hear(), "running");
  const Coder neighbour(*daemon, {device});
  ExpectMixes(neighbour, device);
  EXPECT_EQ(daemon->workers().size(), 3);

  endless.Kill();
  EXPECT_TRUE(Eventually([&] { return daemon->workers().size() == 2; }));
  EXPECT_TRUE(SameBytes(shared.read(), bytes));
  ExpectMixes(neighbour, device);
}

TEST_P(Conformance, TimeLimitEndsOneLongKernelInAGraph) {
  const Coder coder(*daemon, {device}, {.kernels = true, .kernel_timeout = 200ms});
  const Flags flags(coder.client);
  const Graph graph = coder.client.graph();
  const Node first = graph.fill(device, flags[2], 1);
  graph.fill(device, flags[3], 1,
             {graph.kernel(device, coder["meet"], {}, {flags[0], flags[1]}, {first})});
  coder.queue.launch(graph.finalize());
  EXPECT_ERROR(coder.queue.synchronize(kPatience), "ABORTED",
               "kernel \"meet\" did not end within its limit");
  EXPECT_TRUE(flags.IsSet(2));
  EXPECT_FALSE(flags.IsSet(3));
}

TEST_P(Conformance, KernelsOfOneGroupRunTogether) {
  const Coder one(*daemon, {device}, {.group = "pair"});
  const Coder two(*daemon, {device}, {.group = "pair"});
  const Buffer mine = one.client.allocate("host:0", 128);
  const Buffer same = two.client.open(mine.export_token({.writable = true}));
  const std::array meet = {one["meet"], two["meet"]};
  one.queue.launch(meet[0], {}, mine.view(0, 4), mine.view(64, 4));
  two.queue.launch(meet[1], {}, same.view(64, 4), same.view(0, 4));
  one.queue.synchronize(kPatience);
  two.queue.synchronize(kPatience);
  EXPECT_EQ(daemon->workers().size(), 2);
}

TEST_P(Conformance, IndependentBranchesRunTogether) {
  const Coder coder(*daemon, devices);
  for (const std::string& other : {device, devices.back()}) {
    const Flags flags(coder.client);
    const Graph graph = coder.client.graph();
    const Node clear = graph.fill(device, flags[1], 0, {graph.fill(device, flags[0], 0)});
    graph.empty(device, {graph.kernel(device, coder["meet"], {}, {flags[0], flags[1]}, {clear}),
                         graph.kernel(other, coder["meet"], {}, {flags[1], flags[0]}, {clear})});
    const Executable executable = graph.finalize();
    for (int i = 0; i < 3; ++i) coder.queue.launch(executable);
    coder.queue.synchronize(kPatience);
    EXPECT_TRUE(flags.IsSet(0) && flags.IsSet(1));
  }
}

TEST_P(Conformance, RandomGraphsGiveWhatTheirNodesGiveOneByOne) {
  ExpectRandomGraphsAgree(Coder(*daemon, devices), devices, 1, 12);
  // A time limit takes the devices' own graphs out of it.
  ExpectRandomGraphsAgree(Coder(*daemon, devices, {.kernels = true, .kernel_timeout = 1h}), devices,
                          2, 4);
}

TEST_P(Conformance, ThousandReplaysWithAStepOfTheClientInTheLoop) {
  constexpr uint64_t kSize = 257;
  constexpr uint32_t kReplays = 1000;
  const Coder coder(*daemon, devices);
  const std::string& far = devices.back();
  Twin state(coder.client, device, kSize);
  Twin input(coder.client, device, kSize);
  Twin total(coder.client, far, kSize);
  const Buffer reply = coder.client.allocate(far, kSize);
  const Buffer box = coder.client.allocate("host:0", kSize);
  const Timeline turn = coder.client.timeline();

  const Graph graph = coder.client.graph();
  const Node mixed =
      graph.kernel(device, coder["mix"], {2, 32}, {state.buffer, in(input.buffer), kSize, 1U});
  graph.signal(device, turn, 1, {graph.copy(device, box, state.buffer, {mixed})});
  const Node answered = graph.wait(device, turn, 2);
  graph.copy(device, input.buffer, box, {answered});
  graph.kernel(far, coder["mix"], {2, 32}, {total.buffer, in(reply), kSize, 2U},
               {graph.copy(far, reply, box, {answered})});
  const Executable executable = graph.finalize();

  for (uint32_t i = 0; i < kReplays; ++i) coder.queue.launch(executable);
  for (uint32_t i = 0; i < kReplays; ++i) {
    turn.wait(2 * i + 1, kPatience);
    ReferenceMix(state.expected, input.expected, 1);
    ASSERT_TRUE(SameBytes(box.read(), state.expected)) << "in replay " << i;
    box.write(input.expected = RandomBytes(kSize, i));
    ReferenceMix(total.expected, input.expected, 2);
    turn.signal(2 * i + 2);
  }
  coder.queue.synchronize(kPatience);
  EXPECT_TRUE(input.Agrees() && total.Agrees());
}

TEST_P(Conformance, GraphsOfManyNodesAndOfLargeCopies) {
  constexpr uint64_t kCells = 2500;
  Twin cells(client, device, kCells + 1);
  Twin near(client, device, 70 * kMiB);
  Twin far(client, devices[devices.size() / 2], near.expected.size());
  const Graph graph = client.graph();
  Nodes last;
  for (uint64_t i = 0; i < kCells; ++i) {
    last = {graph.copy(device, cells.buffer.view(i + 1, 1), cells.buffer.view(i, 1), last)};
  }
  last = {graph.copy(device, near.buffer.view(7, kCells + 1), cells.buffer, last)};
  graph.copy(device, far.buffer, near.buffer, last);
  queue.launch(graph.finalize());
  queue.synchronize(kPatience);
  std::fill_n(&near.expected[7], kCells + 1, cells.expected[0]);
  EXPECT_TRUE(SameBytes(far.buffer.read(), near.expected));
}

}  // namespace
}  // namespace acceld::testing
