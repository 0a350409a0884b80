// Building, finalizing, launching and updating graphs, as the client sees them.
#include <malloc.h>

#include <thread>

#include "tests/integration/kernel_fixture.h"

namespace acceld::testing {
namespace {

using Graphs = WithKernels;

TEST_F(Graphs, EdgesOrderNodesAcrossDevices) {
  const Buffer src = Allocate(kSize);
  const Buffer dst = client.allocate("host:1", kSize);
  const Buffer spread = client.allocate("host:2", 2 * kSize);
  const Graph graph = client.graph();
  const Node last = graph.copy_strided("host:2", spread, dst, {kSize, 1, 2, 1});
  const Node filled = graph.fill("host:0", src, 7);
  const Node copied = graph.copy("host:1", dst, src, {filled});
  const Node mixed = graph.kernel("host:1", mix, {}, {dst, in(src), kSize, 1}, {copied});
  graph.add_edge(graph.empty("host:0", {mixed, mixed}), last);
  EXPECT_EQ(graph.size(), 5U);
  Run(graph.finalize());
  Bytes expected(2 * kSize);
  ReferenceCopy(expected, 0, Mixed(Filled(kSize, 7), Filled(kSize, 7), 1), 0, {kSize, 1, 2, 1});
  EXPECT_TRUE(SameBytes(spread.read(), expected));
  Run(client.graph().finalize());
}

TEST_F(Graphs, NeedNoKernelsOption) {
  const Buffer buffer = plain.allocate("host:0", kSize);
  const Graph graph = plain.graph();
  graph.fill("host:1", buffer, 7);
  const Queue own = plain.queue("host:0");
  own.launch(graph.finalize());
  own.synchronize();
  EXPECT_TRUE(SameBytes(buffer.read(), Filled(kSize, 7)));
}

TEST_F(Graphs, MistakesNameTheNodeAndAddNothing) {
  const Buffer buffer = Allocate(kSize);
  const Graph graph = client.graph();
  graph.empty("host:0");
  const char* invalid = "INVALID_ARGUMENT";
  EXPECT_ERROR(graph.fill("host:0", plain.allocate("host:0", 1), 0, {}, "a\nb"), invalid,
               "node 1 (\"a\\x0ab\"): the buffer is another client's");
  EXPECT_ERROR(graph.fill("host:0", queue.pool(kSize).allocate(1), 0), invalid,
               "node 1: a graph would outlast a pool's view");
  EXPECT_ERROR(graph.fill("host:0", Buffer(), 0), invalid, "node 1: an argument is null");
  EXPECT_ERROR(graph.copy("host:0", buffer, buffer.view(0, 1)), invalid, "node 1: cannot copy");
  EXPECT_ERROR(graph.copy_strided("host:0", buffer, buffer, {9, 8, 8, 8}), "OUT_OF_RANGE",
               "node 1");
  EXPECT_ERROR(graph.kernel("host:0", mix, {}, {buffer}), invalid,
               "node 1: kernel \"mix\": it takes");
  EXPECT_ERROR(graph.kernel("host:0", Kernel(), {}), invalid, "node 1: an argument is null");
  EXPECT_ERROR(graph.wait("host:0", plain.timeline(), 1), invalid,
               "node 1: the timeline is another");
  EXPECT_ERROR(graph.signal("host:0", client.open<Timeline>(plain.timeline().export_token()), 1),
               "PERMISSION_DENIED", "node 1");
  EXPECT_ERROR(graph.subgraph(plain.graph()), invalid, "node 1: the subgraph is another client's");
  EXPECT_ERROR(graph.empty("host:0", {1}), invalid, "node 1: there is no node 1");
  EXPECT_ERROR(graph.empty(""), invalid, "node 1: every node names a device");
  EXPECT_ERROR(graph.empty("host:0", {}, std::string(256, 'l')), invalid, "at most 255 bytes");
  EXPECT_ERROR(graph.fill("host:0", slot(limits::kGraphSlots, 1), 0), "RESOURCE_EXHAUSTED", "1024");
  EXPECT_ERROR(graph.add_edge(0, 1), invalid, "no node 1");
  EXPECT_ERROR(graph.set_device(1, "host:0"), invalid, "no node 1");
  EXPECT_ERROR(graph.node_in(0, 0), invalid, "node 0 is no subgraph");
  EXPECT_EQ(graph.size(), 1U);
  EXPECT_ERROR(plain.queue("host:0").launch(graph.finalize()), invalid, "another client's");

  graph.add_edge(graph.empty("host:1", {}, "loop"), 1);
  EXPECT_ERROR(graph.finalize(), invalid, "node 1 (\"loop\")");
}

TEST_F(Graphs, DevicesAreChosenAtFinalization) {
  const std::string uuid = client.devices()[1].uuid;
  const Graph graph = client.graph();
  graph.empty(uuid);
  const Node node = graph.empty("left", {}, "halo");
  // A device that does not exist shows where a node was sent.
  EXPECT_ERROR(graph.finalize(), "NOT_FOUND", "node 1 (\"halo\"): there is no device \"left\"");
  EXPECT_ERROR(graph.finalize({{"left", "gpu:9"}}), "NOT_FOUND",
               "halo\"): there is no device \"gpu:9");
  EXPECT_ERROR(graph.finalize({{"host:1", "gpu:9"}}), "NOT_FOUND", "node 0: there is no device");
  EXPECT_ERROR(graph.finalize({{"left", "host:0"}, {"host:2", "gpu:9"}}), "NOT_FOUND", "gpu:9");
  EXPECT_ERROR(graph.finalize({{"lift", "host:0"}}), "NOT_FOUND", "\"lift\" is neither");
  EXPECT_ERROR(graph.finalize({{"host:1", "host:0"}, {uuid, "host:2"}}), "INVALID_ARGUMENT", "two");
  EXPECT_ERROR(graph.finalize("gpu:9"), "NOT_FOUND", "only host:0, host:1, host:2");
  Run(graph.finalize({{"left", uuid}, {"host:1", "host:2"}, {"host:2", "host:0"}}));
  Run(graph.finalize("host:2"));
  graph.set_device(node, "host:0");
  Run(graph.finalize());
}

TEST_F(Graphs, SubgraphIsASnapshotThatRunsAsOneNode) {
  const Buffer dst = Allocate(kSize);
  const Buffer src = Allocate(kSize);
  const Graph inner = client.graph();
  const Node first = inner.kernel("any", mix, {}, {slot(0, kSize), in(src), kSize, 1});
  const Node second = inner.kernel("any", mix, {}, {slot(0, kSize), in(src), kSize, 2}, {first});
  const Graph outer = client.graph();
  const Node early = outer.subgraph("host:1", inner);
  const Node late = outer.subgraph(inner, {outer.subgraph("host:0", client.graph(), {early})});
  const Timeline go = client.timeline();
  outer.add_edge(outer.fill("host:0", src, 5, {outer.wait("host:0", go, 1)}), early);
  inner.fill("any", slot(0, kSize), 0, {second});
  EXPECT_ERROR(outer.node_in(late, 2), "INVALID_ARGUMENT", "no node 2");
  EXPECT_ERROR(outer.finalize(), "NOT_FOUND", "\"any\"");
  outer.set_device(late, "host:2");

  const Executable executable = outer.finalize();
  executable.update_argument(outer.node_in(late, second), 3, 9);
  queue.launch(executable, {dst});
  go.signal(1);
  queue.synchronize();
  Bytes expected(kSize);
  for (const uint32_t salt : {1, 2, 1, 9}) expected = Mixed(expected, Filled(kSize, 5), salt);
  EXPECT_TRUE(SameBytes(dst.read(), expected));
}

TEST_F(Graphs, OversizedOnesAreRefusedAsTheyGrow) {
  const auto double_for_ever = [](const Graph& graph) {
    while (true) graph.subgraph(graph);
  };
  const Graph nodes = client.graph();
  nodes.empty("host:0");
  EXPECT_ERROR(double_for_ever(nodes), "RESOURCE_EXHAUSTED", "at most 262144 nodes");
  const Graph edges = client.graph();
  const Node node = edges.empty("host:0");
  EXPECT_ERROR(edges.empty("host:0", Nodes(limits::kGraphEdges + 1, node)), "RESOURCE_EXHAUSTED",
               "at most 2097152 edges");
  EXPECT_EQ(edges.size(), 1U);
}

TEST_F(Graphs, SlotsAreBoundAndCheckedAtEachLaunch) {
  const Graph graph = client.graph();
  graph.copy_strided("host:1", slot(2, kMiB).view(8, 100), slot(0, kMiB), {2, 4, 4, 12});
  const Executable executable = graph.finalize();
  const Bytes data = RandomBytes(16, 1);
  const Buffer src = Holding(data);
  src.publish("src");
  const Buffer dst = Allocate(20);
  EXPECT_ERROR(Run(executable, {src, dst}), "INVALID_ARGUMENT", "3 slots, but the launch binds 2");
  EXPECT_ERROR(Run(executable, {src, src, dst.view(0, 15)}), "OUT_OF_RANGE",
               "slot 2: the graph uses 16 bytes");
  EXPECT_ERROR(Run(executable, {src, src, src}), "PERMISSION_DENIED", "slot 2");
  EXPECT_ERROR(Run(executable, {slot(0, 16), src, dst}), "INVALID_ARGUMENT", "slot 0");
  EXPECT_ERROR(Run(executable, {plain.open_name("src"), src, dst}), "INVALID_ARGUMENT", "another");

  const Scratch scratch = queue.pool(kSize).allocate(16);
  EXPECT_ERROR(client.queue("host:0").launch(executable, {src, src, scratch}), "INVALID_ARGUMENT",
               "pool's own queue");
  Run(executable, {src, src, scratch});
  Run(executable, {src, src, dst.view(4, 16)});
  Bytes expected(20);
  ReferenceCopy(expected, 12, data, 0, {2, 4, 4, 12});
  EXPECT_TRUE(SameBytes(dst.read(), expected));
  EXPECT_TRUE(SameBytes(scratch.view(8, 8).read(), dst.view(12, 8).read()));
}

TEST_F(Graphs, TimelinesStepByTheirSpanOrAsSet) {
  const Timeline turn = client.timeline();
  const Timeline wide = client.timeline();
  const Graph graph = client.graph();
  const Node marked = graph.signal("host:0", wide, 3, {graph.wait("host:0", turn, 1)});
  graph.signal("host:1", turn, 2, {marked});
  EXPECT_ERROR(graph.set_step(turn, 1), "INVALID_ARGUMENT", "less than the span");
  EXPECT_ERROR(graph.set_step(client.timeline(), 1), "INVALID_ARGUMENT", "no node");
  graph.set_step(wide, 10);
  const Executable executable = graph.finalize();
  for (uint64_t i = 0; i < 3; ++i) queue.launch(executable);
  for (uint64_t i = 0; i < 3; ++i) {
    EXPECT_ERROR(turn.wait(2 * i + 2, 1ms), "DEADLINE_EXCEEDED", "");
    turn.signal(2 * i + 1);
    turn.wait(2 * i + 2);
    EXPECT_EQ(wide.value(), 3 + 10 * i);
  }
  graph.signal("host:0", wide, 13);
  EXPECT_ERROR(graph.finalize(), "INVALID_ARGUMENT", "a step of 10 is less than the span");
}

TEST_F(Graphs, BoundValuesOnlyRiseAndNeverOverflow) {
  const Timeline done = client.timeline();
  const Graph graph = client.graph();
  graph.signal("host:0", done, 12, {graph.signal("host:0", done, 10)});
  const Executable executable = graph.finalize();
  const auto bind = [&](uint64_t value) { queue.launch(executable, {}, {{done, value}}); };
  const auto reached = [&] {
    queue.synchronize();
    return done.value();
  };
  bind(1);
  EXPECT_EQ(reached(), 3U);
  queue.launch(executable);
  EXPECT_EQ(reached(), 6U);
  EXPECT_ERROR(bind(6), "INVALID_ARGUMENT", "previous launch has its values up to 6");
  EXPECT_ERROR(queue.launch(executable, {}, {{done, 8}, {done, 9}}), "INVALID_ARGUMENT", "twice");
  EXPECT_ERROR(queue.launch(executable, {}, {{client.timeline(), 8}}), "INVALID_ARGUMENT",
               "no node");
  EXPECT_ERROR(queue.launch(executable, {}, std::vector<BoundValue>(1025, {done, 8})),
               "RESOURCE_EXHAUSTED", "at most 1024");
  EXPECT_ERROR(bind(UINT64_MAX - 1), "OUT_OF_RANGE", "past");
  bind(7);
  EXPECT_EQ(reached(), 9U);
  bind(UINT64_MAX - 6);
  queue.launch(executable);
  EXPECT_ERROR(queue.launch(executable), "OUT_OF_RANGE", "past");
  EXPECT_EQ(reached(), UINT64_MAX - 1);
}

TEST_F(Graphs, LaunchOnAFailedQueueFailsWhatItWouldHaveSignalled) {
  const Timeline waited = client.timeline(100);
  const Timeline signalled = client.timeline();
  const Graph graph = client.graph();
  graph.signal("host:0", signalled, 1, {graph.wait("host:0", waited, 1)});
  const Executable executable = graph.finalize();
  Run(executable);
  Doomed doomed = Doom();
  doomed.Fail();
  EXPECT_ERROR(doomed.queue.synchronize(), "ABORTED", "");
  EXPECT_ERROR(doomed.queue.launch(executable), "ABORTED", "the queue has failed");
  EXPECT_ERROR(signalled.wait(2, 0s), "ABORTED", "");
  waited.signal(101);
  EXPECT_ERROR(queue.launch(executable), "FAILED_PRECONDITION", "an earlier launch");
  queue.synchronize();
}

TEST_F(Graphs, CopiesOfASubgraphTakeTheValuesOfSuccessiveLaunches) {
  for (const uint64_t step : {2, 10}) {
    const Timeline turn = client.timeline();
    const Graph inner = client.graph();
    inner.wait("host:0", turn, 2, {inner.signal("host:0", turn, 1)});
    if (step != 2) inner.set_step(turn, step);
    const Graph graph = client.graph();
    graph.subgraph(inner, {graph.subgraph(inner)});
    graph.subgraph(inner);
    const Executable executable = graph.finalize();
    for (int launch = 0; launch < 2; ++launch) queue.launch(executable);
    for (uint64_t copy = 0; copy < 6; ++copy) {
      turn.wait(copy * step + 1, kPatience);
      EXPECT_ERROR(queue.synchronize(1ms), "DEADLINE_EXCEEDED", "");
      EXPECT_EQ(turn.value(), copy * step + 1);
      turn.signal(copy * step + 2);
    }
    queue.synchronize(kPatience);
  }
}

TEST_F(Graphs, ASubgraphsSignalsMayNotCollideWithOthers) {
  const Timeline turn = client.timeline();
  const auto asking = [&](uint64_t value) {
    Graph inner = client.graph();
    inner.wait("host:0", turn, value + 1, {inner.signal("host:0", turn, value, {}, "ask")});
    return inner;
  };
  const Graph first = asking(1);
  const Graph graph = client.graph();
  graph.subgraph(first, {graph.subgraph(first)});
  EXPECT_ERROR(graph.subgraph(asking(1)), "INVALID_ARGUMENT",
               "node 8: its node 0 (\"ask\"): it signals 1 as node 1 does");
  EXPECT_ERROR(graph.signal("host:0", turn, 3), "INVALID_ARGUMENT",
               "node 8: it signals 3 as node 5 does");
  graph.signal("host:0", turn, 5);
  EXPECT_ERROR(graph.subgraph(first), "INVALID_ARGUMENT", "it signals 5 as node 8 does");
  const Graph last = asking(UINT64_MAX - 2);
  graph.subgraph(last);
  EXPECT_ERROR(graph.subgraph(last), "OUT_OF_RANGE", "node 13");
  EXPECT_EQ(graph.size(), 13U);
}

TEST_F(Graphs, AWaitForZeroStandsForThePreviousLaunch) {
  const Timeline frame = client.timeline();
  const Graph graph = client.graph();
  queue.begin_recording(graph);
  queue.wait(frame, 0);
  queue.signal(frame, 1);
  queue.end_recording();
  const Executable executable = graph.finalize();
  const auto reached = [&] {
    queue.synchronize(kPatience);
    return frame.value();
  };
  for (int i = 0; i < 3; ++i) queue.launch(executable);
  EXPECT_EQ(reached(), 3U);
  EXPECT_ERROR(queue.launch(executable, {}, {{frame, 2}}), "INVALID_ARGUMENT", "values up to 3");
  queue.launch(executable, {}, {{frame, 3}});
  EXPECT_EQ(reached(), 4U);

  const Graph unrolled = client.graph();
  unrolled.subgraph(graph, {unrolled.subgraph(graph)});
  const Executable twice = unrolled.finalize();
  queue.launch(twice, {}, {{frame, 4}});
  queue.launch(twice);
  EXPECT_EQ(reached(), 8U);
}

TEST_F(Graphs, WaitNodesKeepNoRightToSignal) {
  Timeline input = client.timeline();
  Timeline producer = plain.open<Timeline>(input.export_token({.signal = true}));
  const Graph graph = client.graph();
  graph.wait("host:0", input, 1);
  const Executable executable = graph.finalize();
  queue.launch(executable);
  input.close();
  producer.close();
  EXPECT_ERROR(queue.synchronize(kPatience), "ABORTED", "no client");
}

TEST_F(Graphs, SignalNodesAndTheirQueuedLaunchesKeepTheRightToSignal) {
  Timeline timeline = client.timeline();
  const Timeline seen = plain.open<Timeline>(timeline.export_token());
  const Graph waiting = client.graph();
  waiting.wait("host:0", timeline, 1);
  const Timeline go = client.timeline();
  {
    const Graph graph = client.graph();
    graph.signal("host:0", timeline, 1);
    timeline.close();
    const Executable executable = graph.finalize();
    Run(executable);
    queue.wait(go, 1);
    queue.launch(executable);
  }
  EXPECT_ERROR(seen.wait(2, 5ms), "DEADLINE_EXCEEDED", "");
  go.signal(1);
  seen.wait(2, kPatience);
  EXPECT_ERROR(seen.wait(3, kPatience), "ABORTED", "no client");
}

TEST_F(Graphs, ALaunchAfterAnUpdateTakesNoMemoryForTheOtherNodes) {
  constexpr size_t kBuffers = 200;
  constexpr size_t kLaunches = 500;
  const Graph graph = client.graph();
  for (size_t i = 0; i < kBuffers; ++i) graph.fill("host:0", Allocate(1), 1);
  const Executable executable = graph.finalize();
  const std::array swapped = {Allocate(1), Allocate(1)};
  const Timeline go = client.timeline();
  queue.wait(go, 1);
  const size_t before = mallinfo2().uordblks;
  for (size_t i = 0; i < kLaunches; ++i) {
    executable.update_fill(0, swapped[i % 2], 2);
    queue.launch(executable);
  }
  EXPECT_LT(mallinfo2().uordblks, before + kLaunches * 2048);
  go.signal(1);
  queue.synchronize();
}

TEST_F(Graphs, EachLaunchHoldsExactlyTheBuffersOfItsTime) {
  const Buffer first = Allocate(1);
  const Buffer second = Allocate(1);
  const Graph graph = client.graph();
  const Node fill = graph.fill("host:0", first, 1);
  const Executable executable = graph.finalize();
  const Timeline go = client.timeline();
  const Queue other = client.queue("host:1");
  queue.wait(go, 1);
  queue.launch(executable);
  executable.update_fill(fill, second, 2);
  other.wait(go, 2);
  other.launch(executable);
  executable.update_fill(fill, Allocate(1), 3);
  other.wait(go, 3);
  other.launch(executable);
  executable.update_fill(fill, Allocate(1), 4);
  for (const Buffer& written : {first, second}) {
    const uint8_t turn = go.value() + 1;
    EXPECT_ERROR(written.publish("early", {.timeout = 1ms}), "DEADLINE_EXCEEDED", "queued writes");
    go.signal(turn);
    written.publish(Cat("written", turn + 0), {.timeout = kPatience});
    EXPECT_TRUE(SameBytes(written.read(), Filled(1, turn)));
  }
  go.signal(3);
  other.synchronize(kPatience);
}

TEST_F(Graphs, LaunchesInFlightKeepTheValuesOfTheirTime) {
  const Buffer dst = Allocate(kSize);
  const Buffer src = Allocate(kSize);
  const Buffer log = Allocate(3 * kSize);
  const Graph graph = client.graph();
  const Node fill = graph.fill("host:0", src, 1);
  const Node kernel = graph.kernel("host:1", mix, {}, {dst, in(src), kSize, 1}, {fill});
  const Node copy = graph.copy("host:2", log.view(0, kSize), dst, {kernel});
  const Executable executable = graph.finalize();
  const Timeline go = client.timeline();
  const Queue other = client.queue("host:1");
  queue.wait(go, 1);
  queue.launch(executable);

  executable.update_fill(fill, src, 2);
  executable.update_argument(kernel, 3, 99);
  executable.update_argument(kernel, 3, 2);
  executable.update_copy(copy, log.view(kSize, kSize), dst);
  EXPECT_EQ(executable.room(), 2U + 6 + 2 + 1);
  other.launch(executable);
  EXPECT_EQ(executable.room(2), 3U);

  executable.update_arguments(kernel, {dst, in(Holding(Filled(kSize, 3))), kSize, 3});
  executable.update_copy_strided(copy, log.view(2 * kSize, kSize), dst, {2, 32, 32, 32});
  queue.launch(executable);
  executable.update_argument(kernel, 1, in(src));
  go.signal(1);
  queue.synchronize();
  Bytes expected(kSize);
  for (uint8_t i = 0; i < 3; ++i) {
    expected = Mixed(expected, Filled(kSize, i + 1), i + 1);
    EXPECT_TRUE(SameBytes(log.view(i * kSize, kSize).read(), expected)) << i + 0;
  }
}

TEST_F(Graphs, UpdatesChangeGeometryAndWhatSlotsMustHold) {
  const Graph graph = client.graph();
  const Node survey = graph.kernel("host:0", module.kernel("survey"), {}, {slot(0, 720)}, {}, "s");
  const Node fill = graph.fill("host:0", slot(1, kSize), 1);
  const Executable executable = graph.finalize();
  const Buffer words = Allocate(72);
  const char* invalid = "INVALID_ARGUMENT";
  EXPECT_ERROR(executable.update_fill(2, words, 0), invalid, "no node 2");
  EXPECT_ERROR(executable.update_fill(survey, words, 0), invalid, "(\"s\"): its kind is kernel");
  EXPECT_ERROR(executable.update_geometry(fill, {}), invalid, "node 1: its kind is fill");
  EXPECT_ERROR(executable.update_geometry(survey, {.block = 0}), invalid, "extent of 0");
  EXPECT_ERROR(executable.update_argument(survey, 1, words), invalid, "it has 1 arguments");
  EXPECT_ERROR(executable.update_argument(survey, 0, nullptr), invalid, "is a view, and cannot");
  EXPECT_ERROR(executable.update_fill(fill, slot(2, 1), 0), invalid, "cannot add slot 2");
  EXPECT_ERROR(executable.update_fill(fill, queue.pool(1).allocate(1), 0), invalid, "pool's view");
  EXPECT_ERROR(Run(executable, {words, Allocate(kSize)}), "OUT_OF_RANGE", "720 bytes");

  executable.update_argument(survey, 0, slot(0, 72));
  executable.update_geometry(survey, {.grid = 2, .block = 5});
  executable.update_fill(fill, Allocate(1), 1);
  const Buffer frozen = Allocate(1);
  frozen.publish("frozen");
  Run(executable, {words, frozen});
  std::array<uint32_t, 9> second{};
  words.read_into(second, sizeof second);
  EXPECT_THAT(second, ::testing::ElementsAre(1, 0, 0, 2, 1, 1, 5, 1, 1));
}

TEST_F(Graphs, MoreUpdatesThanAQueueHoldsAllArrive) {
  constexpr uint32_t kNodes = 2 * limits::kCommandsPerQueue;
  const Buffer buffer = Allocate(kNodes);
  const Graph graph = client.graph();
  for (uint32_t i = 0; i < kNodes; ++i) graph.fill("host:0", buffer.view(i, 1), 1);
  const Executable executable = graph.finalize();
  queue.launch(executable);
  for (uint32_t i = 0; i < kNodes; ++i) executable.update_fill(i, buffer.view(i, 1), 2);
  Run(executable);
  EXPECT_TRUE(SameBytes(buffer.read(), Filled(kNodes, 2)));
}

TEST_F(Graphs, ThreadsLaunchOneExecutableOnSeveralQueues) {
  constexpr int kThreads = 3;
  constexpr int kEach = 300;
  const Buffer dst = Allocate(kSize);
  const Timeline count = client.timeline();
  const Graph graph = client.graph();
  const Node node = graph.kernel("host:1", mix, {}, {dst, in(Allocate(kSize)), kSize, 1});
  graph.signal("host:0", count, 1, {node});
  const Executable executable = graph.finalize();
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const Queue own = client.queue("host:2");
      for (int i = 0; i < kEach; ++i) {
        executable.update_argument(node, 3, 1);
        own.launch(executable);
      }
    });
  }
  count.wait(kThreads * kEach);
  Bytes expected(kSize);
  for (int i = 0; i < kThreads * kEach; ++i) expected = Mixed(expected, Bytes(kSize), 1);
  EXPECT_TRUE(SameBytes(dst.read(), expected));
}

TEST_F(Graphs, LaunchThatWaitsForRoomHoldsUpNoOtherAndEndsWithTheClient) {
  const Timeline count = client.timeline();
  const Graph graph = client.graph();
  graph.signal("host:0", count, 1);
  const Executable executable = graph.finalize();
  const Queue full = client.queue("host:0");
  const Timeline never = client.timeline();
  for (uint32_t i = 0; i < limits::kCommandsPerQueue; ++i) full.wait(never, 1);
  std::atomic<pid_t> blocked = 0;
  const std::jthread launcher([&] {
    blocked = gettid();
    EXPECT_NE(Outcome([&] { full.launch(executable); }), "OK");
  });
  EXPECT_TRUE(Eventually([&] { return blocked != 0 && IsAsleep(blocked); }));
  Run(executable);
  EXPECT_EQ(count.value(), 1U);
  client.close();
}

TEST_F(Graphs, EverythingMayBeClosedWhileALaunchIsQueued) {
  const Buffer dst = Allocate(kSize);
  const uint64_t before = Used();
  const Timeline go = plain.timeline();
  Timeline done;
  {
    const Queue own = client.queue("host:0");
    const Timeline signalled = client.timeline();
    done = plain.open<Timeline>(signalled.export_token());
    const Timeline gate = client.open<Timeline>(go.export_token());
    Graph graph = client.graph();
    const Node mixed = graph.kernel("host:1", LoadTestModule(client).kernel("mix"), {},
                                    {slot(0, kSize), in(Holding(Filled(kSize, 8))), kSize, 1},
                                    {graph.wait("host:0", gate, 1)});
    graph.signal("host:0", signalled, 1, {graph.copy("host:0", dst, slot(0, kSize), {mixed})});
    const Executable executable = graph.finalize();
    graph.close();
    own.wait(gate, 1);
    own.launch(executable, {Allocate(kSize)});
  }
  EXPECT_GT(Used(), before);
  go.signal(1);
  done.wait(1);
  EXPECT_TRUE(SameBytes(dst.read(), Mixed(Bytes(kSize), Filled(kSize, 8), 1)));
  EXPECT_ERROR(done.wait(2), "ABORTED", "");
  EXPECT_TRUE(Eventually([&] { return Used() == before; }));
}

TEST_F(Graphs, BufferLivesUntilNeitherGraphNorExecutableHasIt) {
  Graph graph = client.graph();
  const Node node = graph.fill("host:0", Allocate(kMiB), 1);
  graph.fill("host:0", slot(0, 0), 1);
  const Executable executable = graph.finalize();
  graph.close();
  EXPECT_EQ(Used(), kMiB);
  executable.update_fill(node, slot(0, 1), 1);
  EXPECT_EQ(Used(), 0U);
  Run(executable, {Allocate(1)});
}

TEST_F(Graphs, PublishingWaitsForLaunchesAndEndsTheirWrites) {
  const Buffer read = Allocate(kSize);
  const Buffer fixed = Allocate(kSize);
  const Buffer bound = Allocate(kSize);
  const Timeline go = client.timeline();
  const Graph graph = client.graph();
  const Node waited = graph.wait("host:0", go, 1);
  graph.copy("host:0", slot(0, kSize), read, {waited});
  const Node fill = graph.fill("host:1", fixed, 6, {waited}, "stamp");
  const Executable executable = graph.finalize();
  queue.launch(executable, {bound});
  read.publish("read", {.timeout = 0s});
  EXPECT_ERROR(fixed.publish("fixed", {.timeout = 1ms}), "DEADLINE_EXCEEDED", "queued writes");
  EXPECT_ERROR(bound.publish("bound", {.timeout = 1ms}), "DEADLINE_EXCEEDED", "queued writes");
  go.signal(2);
  fixed.publish("fixed");
  EXPECT_TRUE(SameBytes(fixed.read(), Filled(kSize, 6)));
  EXPECT_ERROR(Run(executable, {bound}), "PERMISSION_DENIED", "node 2 (\"stamp\")");
  EXPECT_ERROR(graph.finalize(), "PERMISSION_DENIED", "node 2 (\"stamp\")");
  executable.update_fill(fill, Allocate(1), 6);
  Run(executable, {bound});
}

TEST_F(Graphs, PublishingLearnsOfALaunchThatWasLostWithAClosedQueue) {
  const Buffer buffer = Allocate(kSize);
  const Timeline done = client.timeline();
  const Graph graph = client.graph();
  graph.signal("host:0", done, 1, {graph.fill("host:0", buffer, 1)});
  const Executable executable = graph.finalize();
  Doomed doomed = Doom();
  doomed.queue.launch(executable);
  doomed.Fail();
  EXPECT_ERROR(done.wait(1), "ABORTED", "");
  doomed.queue.close();
  client.queue("host:0");
  EXPECT_ERROR(buffer.publish("unwritten"), "ABORTED", "queued writes");
}

TEST_F(Graphs, DisconnectGivesBackWhatTheyHold) {
  const Graph graph = client.graph();
  const Buffer buffer = Allocate(kMiB);
  const Node node = graph.kernel("host:0", mix, {}, {buffer, Allocate(kMiB), kSize, 0});
  const Executable executable = graph.finalize();
  queue.launch(executable);
  client.close();
  EXPECT_EQ(UsedBytes(plain), 0U);
  EXPECT_ERROR(queue.launch(executable), "FAILED_PRECONDITION", "closed");
  EXPECT_ERROR(executable.update_geometry(node, {}), "FAILED_PRECONDITION", "closed");
  EXPECT_ERROR(graph.finalize(), "FAILED_PRECONDITION", "closed");
  EXPECT_ERROR(module.kernel("mix"), "FAILED_PRECONDITION", "closed");
}

TEST_F(Graphs, AForkedChildCanNeitherUseNorHarmThem) {
  Buffer buffer = Allocate(kSize);
  Graph graph = client.graph();
  graph.kernel("host:0", mix, {}, {buffer, in(Allocate(kSize)), kSize, 1});
  Executable executable = graph.finalize();
  const std::vector<std::function<void()>> calls = {
      [&] { graph.empty("host:0"); },    [&] { graph.finalize(); },
      [&] { queue.launch(executable); }, [&] { executable.update_geometry(0, {}); },
      [&] { queue.launch(mix, {}); },    [&] { queue.begin_recording(graph); },
      [&] { LoadTestModule(client); }};
  Process child([&](const Line& parent) {
    for (const auto& call : calls) parent.Say(Outcome(call));
    executable.close();
    graph.close();
    mix.close();
    module.close();
    buffer.close();
  });
  for (size_t i = 0; i < calls.size(); ++i) {
    EXPECT_THAT(child.Hear(), FailedWith("FAILED_PRECONDITION", "forked"));
  }
  EXPECT_EQ(child.Wait(), 0);
  Run(executable);
  EXPECT_TRUE(SameBytes(buffer.read(), Mixed(Bytes(kSize), Bytes(kSize), 1)));
}

}  // namespace
}  // namespace acceld::testing
