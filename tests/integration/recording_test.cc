// Recording queues into graphs, and showing graphs as DOT.
#include "tests/integration/kernel_fixture.h"

namespace acceld::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using Recording = WithKernels;
using Dot = WithKernels;

std::string Edge(Node from, Node to) { return Cat(" ", from, " -> ", to, ";"); }

TEST_F(Recording, CommandsRunOnlyWhenTheGraphIsLaunched) {
  const Buffer src = Allocate(kSize);
  const Buffer dst = Allocate(kSize);
  const Timeline done = client.timeline();
  const Graph graph = client.graph();
  queue.begin_recording(graph);
  queue.fill(src, 3);
  queue.copy(dst, src);
  queue.launch(mix, {}, dst, in(src), kSize, 1);
  const Node kernel = queue.last_recorded();
  queue.end_recording();
  queue.synchronize();
  // A later recording goes on with the same chain.
  queue.begin_recording(graph);
  queue.copy_strided(slot(0, kSize), dst, {2, 32, 32, 32});
  queue.signal(done, 1);
  queue.end_recording();
  EXPECT_THAT(graph.dot(), HasSubstr(Edge(kernel, kernel + 1)));
  queue.synchronize();
  EXPECT_TRUE(SameBytes(src.read(), Bytes(kSize)));
  EXPECT_EQ(done.value(), 0U);

  const Executable executable = graph.finalize();
  const Buffer out = Allocate(kSize);
  for (const uint32_t salt : {1, 2}) {
    executable.update_argument(kernel, 3, salt);
    queue.launch(executable, {out});
    done.wait(salt);
    EXPECT_TRUE(SameBytes(out.read(), Mixed(Filled(kSize, 3), Filled(kSize, 3), salt)));
  }
}

TEST_F(Recording, QueuesOfSeveralDevicesReplayAsTheyRan) {
  const Buffer a = Allocate(kSize);
  const Buffer b = client.allocate("host:1", kSize);
  const Queue other = client.queue("host:1");
  // Past every value below, so that only edges can keep the order.
  const Timeline turn = client.timeline(1000);
  const Graph graph = client.graph();
  queue.begin_recording(graph);
  other.begin_recording(graph);
  other.wait(turn, 1);
  other.launch(mix, {}, b, in(a), kSize, 2);
  other.signal(turn, 2);
  queue.launch(mix, {}, a, in(b), kSize, 1);
  queue.signal(turn, 1);
  queue.wait(turn, 2);
  queue.launch(mix, {}, a, in(b), kSize, 3);
  queue.end_recording();
  other.end_recording();
  EXPECT_THAT(graph.dot(), AllOf(HasSubstr(Edge(4, 0)), HasSubstr(Edge(2, 5)),
                                 HasSubstr("wait 1\\nhost:1"), HasSubstr("wait 2\\nhost:0")));

  const Graph outer = client.graph();
  outer.subgraph(graph);
  Bytes expected_a(kSize);
  Bytes expected_b(kSize);
  for (const Executable& executable : {graph.finalize(), outer.finalize()}) {
    for (int i = 0; i < 20; ++i) {
      queue.launch(executable);
      expected_a = Mixed(expected_a, expected_b, 1);
      expected_b = Mixed(expected_b, expected_a, 2);
      expected_a = Mixed(expected_a, expected_b, 3);
    }
  }
  queue.synchronize();
  EXPECT_TRUE(SameBytes(a.read(), expected_a));
  EXPECT_TRUE(SameBytes(b.read(), expected_b));
}

TEST_F(Recording, AWaitForTheClientsOwnStepMakesNoCycle) {
  const Queue other = client.queue("host:1");
  const Timeline turn = client.timeline();
  const Graph graph = client.graph();
  queue.begin_recording(graph);
  other.begin_recording(graph);
  queue.wait(turn, 1);
  queue.signal(turn, 1);
  queue.signal(turn, 2);
  other.wait(turn, 2);
  other.signal(turn, 3);
  queue.end_recording();
  const Executable executable = graph.finalize();
  for (const uint64_t first : {1, 4}) {
    queue.launch(executable);
    EXPECT_EQ(turn.value(), first - 1);
    turn.signal(first);
    turn.wait(first + 2);
  }
}

TEST_F(Recording, RefusesWhatNeedsCommandsToRun) {
  Graph graph = client.graph();
  const Executable executable = graph.finalize();
  const char* state = "FAILED_PRECONDITION";
  EXPECT_ERROR(queue.end_recording(), state, "not recording");
  EXPECT_ERROR(queue.begin_recording(plain.graph()), "INVALID_ARGUMENT", "another client's");
  queue.begin_recording(graph);
  EXPECT_ERROR(queue.begin_recording(graph), state, "recording already");
  EXPECT_ERROR(queue.synchronize(), state, "cannot synchronize a queue that is recording");
  EXPECT_ERROR(queue.query(), state, "cannot query");
  EXPECT_ERROR(queue.watch(), state, "cannot watch");
  EXPECT_ERROR(queue.launch(executable), state, "as a subgraph");
  EXPECT_ERROR(queue.fill(queue.pool(kSize).allocate(1), 0), "INVALID_ARGUMENT", "node 0: a graph");
  EXPECT_ERROR(queue.last_recorded(), state, "no command");
  graph.close();
  queue.fill(Allocate(kMiB), 0);
  EXPECT_EQ(Used(), kMiB);
  queue.close();
  EXPECT_EQ(Used(), 0U);
}

using RecordingOfTenants = WithTenants;

TEST_F(RecordingOfTenants, LeavesOutTheStagingOfReads) {
  const Buffer buffer = Allocate(8);
  buffer.write(Filled(8, 5));
  const std::string token = buffer.export_token();
  const Process stranger = Stranger([&](const Client& own, const Line& parent) {
    const Graph graph = own.graph();
    const Queue queue = own.queue("host:0");
    queue.begin_recording(graph);
    parent.Say(own.open(token).read() == Filled(8, 5) ? "same" : "different");
    parent.Say(Cat(graph.size(), " nodes"));
  });
  EXPECT_EQ(stranger.Hear(), "same");
  EXPECT_EQ(stranger.Hear(), "0 nodes");
}

TEST_F(Dot, ShowsDevicesAsColoursAndSubgraphsAsFrames) {
  const Buffer buffer = Allocate(kSize);
  const Graph inner = client.graph();
  inner.copy_strided("host:1", buffer, buffer, {4, 8, 16, 16}, {}, "halo");
  const Graph graph = client.graph();
  graph.subgraph(inner, {graph.fill("host:0", buffer, 0)}, "exchange");
  const Output laid_out = RunProgram({"dot", "-Tplain"}, {}, graph.dot());
  EXPECT_EQ(laid_out.err, "");
  EXPECT_THAT(laid_out.out,
              AllOf(HasSubstr("\"0\\nfill 64 B\\nhost:0\" rounded,filled box black 1"),
                    HasSubstr("\"2: halo\\ncopy 4 x 8 B\\nhost:1\" rounded,filled box black 2"),
                    HasSubstr("edge 0 1 "), HasSubstr("edge 1 2 "), HasSubstr("edge 2 3 ")));
  EXPECT_THAT(RunProgram({"dot", "-Tsvg"}, {}, graph.dot()).out,
              AllOf(HasSubstr("class=\"cluster\""), HasSubstr(">exchange</text>")));
}

TEST_F(Dot, KeepsLabelsAndNamesAsText) {
  const std::string text = "\"];x[URL=\"y\"]; <b>&lt; \\N \xff\n\\";
  const Graph inner = client.graph();
  inner.empty(text, {}, text);
  const Graph graph = client.graph();
  graph.subgraph(inner, {}, text);
  const Output svg = RunProgram({"dot", "-Tsvg"}, {}, graph.dot());
  EXPECT_EQ(svg.err, "");
  const std::string shown =
      "&quot;];x[URL=&quot;y&quot;]; &lt;b&gt;&amp;lt; \\N \\xff\\x0a\\</text>";
  size_t times = 0;
  for (size_t at = 0; (at = svg.out.find(shown, at + 1)) != std::string::npos;) ++times;
  EXPECT_EQ(times, 3U) << svg.out;
  EXPECT_THAT(svg.out, Not(HasSubstr("href")));
}

}  // namespace
}  // namespace acceld::testing
