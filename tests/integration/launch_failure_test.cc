// How kernels and launches end when something goes wrong, and who may run them.
#include <fcntl.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "proto/shm/graph.h"
#include "tests/conformance/coder.h"
#include "tests/integration/raw_client.h"

namespace acceld::testing {
namespace {

using shm::Op;

const std::string kHost = "host:0";

class Launches : public WithDaemon {
 protected:
  Coder MakeCoder(const ConnectOptions& options = {.kernels = true}) const {
    return {daemon, {kHost}, options};
  }

  // A timeline that nobody can signal once `signaller` is closed.
  Timeline WaitOnly(const Timeline& signaller) const {
    return client.open<Timeline>(signaller.export_token());
  }
};

TEST_F(Launches, FailedNodeFailsItsDependantsAndNothingElse) {
  Timeline doomed = client.timeline();
  const Timeline never = client.timeline();
  const std::array done = {client.timeline(), client.timeline(), client.timeline(),
                           client.timeline()};
  const Buffer buffer = Allocate(3);
  const Graph graph = client.graph();
  const auto branch = [&](size_t index, const Nodes& after) {
    graph.signal(kHost, done[index], 1, {graph.fill(kHost, buffer.view(index, 1), 9, after)});
  };
  branch(0, {graph.wait(kHost, WaitOnly(doomed), 1, {}, "input")});
  branch(1, {});
  branch(2, {graph.wait(kHost, never, 1)});
  const Executable executable = graph.finalize();
  const Queue queue = client.queue(kHost);
  queue.launch(executable);
  queue.signal(done[3], 1);
  done[1].wait(1, kPatience);

  doomed.close();
  EXPECT_ERROR(queue.synchronize(kPatience), "ABORTED",
               "node 0 (\"input\") waits for 1: no client");
  for (const size_t index : {0, 2, 3})
    EXPECT_ERROR(done[index].wait(1, kPatience), "ABORTED", "no client");
  EXPECT_EQ(buffer.read(), (Bytes{std::byte{0}, std::byte{9}, std::byte{0}}));
  done[1].signal(2);

  const Queue next = client.queue(kHost);
  next.launch(executable);
  EXPECT_ERROR(next.synchronize(kPatience), "FAILED_PRECONDITION",
               "make another, with new timelines");
  EXPECT_ERROR(done[1].wait(3, kPatience), "FAILED_PRECONDITION", "failed");
}

TEST_F(Launches, SkippedLaunchFailsThoseAfterItInOtherQueues) {
  Timeline doomed = client.timeline();
  const Timeline done = client.timeline();
  const Graph graph = client.graph();
  graph.signal(kHost, done, 1);
  const Executable executable = graph.finalize();
  const std::array queues = {client.queue(kHost), client.queue(kHost)};
  queues[0].wait(WaitOnly(doomed), 1);
  queues[0].launch(executable);
  queues[1].launch(executable);
  doomed.close();
  EXPECT_ERROR(queues[1].synchronize(kPatience), "FAILED_PRECONDITION", "an earlier launch");
  EXPECT_ERROR(done.wait(1, kPatience), "ABORTED", "no client");
}

TEST_F(Launches, NodeThatWouldWriteAPublishedBufferIsNamed) {
  const Buffer buffer = Allocate(64);
  const Client other = daemon.Connect();
  const Buffer opened = other.open(buffer.export_token({.writable = true}));
  const Timeline never = other.timeline();
  const Graph graph = other.graph();
  const Node first = graph.fill(kHost, other.allocate(kHost, 8), 1);
  graph.fill(kHost, opened, 2, {first}, "late");
  graph.wait(kHost, never, 1);
  const Executable executable = graph.finalize();
  const Queue queue = other.queue(kHost);
  queue.launch(executable);
  ASSERT_TRUE(Eventually([&] { return buffer.read() == Filled(64, 2); }));
  buffer.write(Filled(64, 5));
  // A launch that only waits does not hold the publisher up.
  buffer.publish("final");
  never.signal(1);
  queue.launch(executable);
  EXPECT_ERROR(queue.synchronize(kPatience), "PERMISSION_DENIED", "node 1 (\"late\") failed");
  EXPECT_EQ(buffer.read(), Filled(64, 5));
}

TEST_F(Launches, NodesBesideAFailedOneInItsSegmentStillRun) {
  const Buffer published = Allocate(1);
  const Buffer marks = Allocate(2);
  const Client other = daemon.Connect();
  const Buffer opened = other.open(marks.export_token({.writable = true}));
  const Graph graph = other.graph();
  const Node failing = graph.fill(kHost, other.open(published.export_token({.writable = true})), 1);
  graph.fill(kHost, opened.view(0, 1), 9, {graph.empty(kHost, {failing})});
  graph.fill(kHost, opened.view(1, 1), 9);
  const Executable executable = graph.finalize();
  published.publish("final");
  const Queue queue = other.queue(kHost);
  queue.launch(executable);
  EXPECT_ERROR(queue.synchronize(kPatience), "PERMISSION_DENIED", "node 0 failed");
  EXPECT_EQ(marks.read(), (Bytes{std::byte{0}, std::byte{9}}));
}

TEST_F(Launches, OrderlyEndRunsWhatCanRunAndCancelsTheWaits) {
  const Buffer buffer = Allocate(2);
  const std::array done = {client.timeline(), client.timeline()};
  const Client other = daemon.Connect();
  const Buffer opened = other.open(buffer.export_token({.writable = true}));
  const Graph graph = other.graph();
  const Timeline never = other.timeline();
  for (size_t i = 0; i < 2; ++i) {
    const Nodes after = i == 0 ? Nodes() : Nodes{graph.wait(kHost, never, 1)};
    graph.signal(kHost, other.open<Timeline>(done[i].export_token({.signal = true})), 1,
                 {graph.fill(kHost, opened.view(i, 1), 9, after)});
  }
  const Executable executable = graph.finalize();
  for (int i = 0; i < 2; ++i) other.queue(kHost).launch(executable);
  other.close();
  done[0].wait(1, 0s);
  EXPECT_ERROR(done[1].wait(1, 0s), "ABORTED", "ended while");
  EXPECT_EQ(buffer.read(), (Bytes{std::byte{9}, std::byte{0}}));
}

TEST_F(Launches, DeathInMidLaunchGivesEverythingBack) {
  const Timeline done = client.timeline();
  const std::string token = done.export_token({.signal = true});
  Process peer = Peer([&](const Client& own, const Line& parent) {
    const std::array buffers = {own.allocate(kHost, 32 * kMiB), own.allocate(kHost, 32 * kMiB)};
    const Graph graph = own.graph();
    const Timeline never = own.timeline();
    graph.wait(kHost, never, 1);
    Nodes last = {graph.signal(kHost, own.open<Timeline>(token), 1)};
    // Minutes of work, of which only a few pieces may stand in the way.
    for (int i = 0; i < 100'000; ++i)
      last = {graph.copy(kHost, buffers[i % 2], buffers[1 - i % 2], last)};
    own.queue(kHost).launch(graph.finalize());
    parent.Hear();
  });
  done.wait(1, kPatience);
  peer.Kill();
  EXPECT_TRUE(Eventually([&] { return Used() == 0; }));
  EXPECT_THAT(daemon.log(), ::testing::Not(::testing::HasSubstr("worker")));
}

TEST_F(Launches, FaultNamesTheKernelAndTakesTheWholeGroup) {
  const Coder one = MakeCoder({.group = "g"});
  const Coder two = MakeCoder({.group = "g"});
  const Coder apart = MakeCoder({.group = "h"});
  const Timeline held = two.client.timeline();
  const Queue waiting = two.client.queue(kHost);
  waiting.wait(held, 1);
  one.queue.launch(one["fault"], {});
  for (const Queue& queue : {one.queue, waiting}) {
    EXPECT_ERROR(queue.synchronize(kPatience), "ABORTED", "kernel \"fault\" raised SIGSEGV");
  }
  EXPECT_ERROR(one.modules[0].kernel("mix"), "ABORTED", "lost with its worker");
  apart.queue.launch(apart["nothing"], {});
  apart.queue.synchronize(kPatience);
}

TEST_F(Launches, ClosingEndsAnEndlessKernel) {
  const Coder coder = MakeCoder();
  const Flags flags(coder.client);
  coder.queue.launch(coder["meet"], {}, flags[0], flags[1]);
  ASSERT_TRUE(flags.Await(0));
  coder.client.close();
  EXPECT_TRUE(Eventually([&] { return daemon.workers().empty(); }));
  EXPECT_THAT(daemon.log(), ::testing::HasSubstr("kernel \"meet\" did not end within 5"));
}

TEST_F(Launches, GraceAtTheEndIsForEachKernelOfAGraph) {
  const Coder coder = MakeCoder();
  const Flags flags(client);
  const Buffer words = coder.client.open(flags.Token());
  const Graph graph = coder.client.graph();
  Nodes last;
  for (uint64_t i = 0; i < 4; i += 2) {
    last = {graph.kernel(kHost, coder["meet"], {},
                         {words.view(64 * i, 4), words.view(64 * i + 64, 4)}, last)};
  }
  graph.fill(kHost, words.view(64 * 4, 4), 1, last);
  coder.queue.launch(graph.finalize());
  ASSERT_TRUE(flags.Await(0));
  const std::jthread closer([&] { coder.client.close(); });
  // Time passing is the very condition here.
  for (const size_t flag : {1, 3}) {
    std::this_thread::sleep_for(limits::kKernelGrace * 0.55);
    flags.Set(flag);
  }
  EXPECT_TRUE(flags.Await(4));
}

TEST_F(Launches, KernelThatTurnsLongHoldsUpNoOtherQueue) {
  const Coder coder = MakeCoder();
  const Flags flags(coder.client);
  const Kernel meet = coder["meet"];
  const Queue other = coder.client.queue(kHost);
  for (size_t round = 0; round < 5; ++round) {
    // Known to be short, it runs on the ring thread.
    for (int i = 0; i < 200; ++i) {
      coder.queue.launch(meet, {}, flags[0], flags[0]);
      coder.queue.synchronize(kPatience);
    }
    coder.queue.launch(meet, {}, flags[10 + round], flags[20 + round]);
    ASSERT_TRUE(flags.Await(10 + round));
    other.fill(flags[30 + round], 1);
    other.synchronize(kPatience);
    flags.Set(20 + round);
    coder.queue.synchronize(kPatience);
  }
}

TEST(KernelLimits, DaemonsLimitBindsEveryClient) {
  const Daemon daemon({.flags = {"--kernel-timeout", "100ms"}});
  const Coder coder(daemon, {kHost}, {.kernels = true, .kernel_timeout = 1h});
  const Flags flags(coder.client);
  coder.queue.launch(coder["meet"], {}, flags[0], flags[1]);
  EXPECT_ERROR(coder.queue.synchronize(kPatience), "ABORTED", "its limit of 100");
}

TEST(KernelLimits, OperatorCanForbidHostModules) {
  const Daemon daemon({.flags = {"--host-modules", "none"}});
  EXPECT_ERROR(Coder(daemon, {kHost}), "PERMISSION_DENIED", "--host-modules none");
}

TEST_F(WithTenants, OnlyTheDaemonsUidLoadsHostModules) {
  Process stranger([&](const Line& parent) {
    BecomeStranger();
    const Client own = connect({.dir = daemon.dir(), .kernels = true});
    parent.Say(Outcome([&] { own.load_module(kHost, std::string("image")); }));
  });
  EXPECT_THAT(stranger.Hear(), FailedWith("PERMISSION_DENIED", "own uid"));
}

// Whether the process has the buffer's memory, by the inode that /proc shows for a mapping of it.
bool HasMapped(pid_t pid, const Mapping& mapping) {
  const auto inodes_of = [](const std::string& process, const std::string& prefix) {
    std::set<std::string> inodes;
    std::ifstream maps("/proc/" + process + "/maps");
    for (std::string line; std::getline(maps, line);) {
      std::array<std::string, 5> fields;
      std::istringstream words(line);
      for (std::string& field : fields) words >> field;
      if (line.starts_with(prefix) && line.find("acceld-buffer") != std::string::npos)
        inodes.insert(fields[4]);
    }
    return inodes;
  };
  std::ostringstream start;
  start << std::hex << reinterpret_cast<uintptr_t>(mapping.data());
  return inodes_of(Cat(pid), "").contains(*inodes_of("self", start.str()).begin());
}

class TenantsWithKernels : public WithTenants {
 protected:
  Daemon open{{.flags = {"--host-modules", "all"}}};
};

TEST_F(TenantsWithKernels, CopyFromAnotherTenantsBufferThoughTheirWorkerNeverHasIt) {
  constexpr uint64_t kSize = 20 * kMiB + 1;
  const Client owner = open.Connect();
  const Bytes bytes = RandomBytes(kSize, 1);
  const Buffer secret = owner.allocate(kHost, kSize);
  secret.write(bytes);
  const std::string token = secret.export_token();
  const pid_t owners_worker = open.workers().at(0);
  std::ifstream file(BuiltPath("tests/kernels/host.module"), std::ios::binary);
  const std::string image(std::istreambuf_iterator<char>(file), {});

  Process stranger([&](const Line& parent) {
    BecomeStranger();
    const Client own = connect({.dir = open.dir(), .kernels = true});
    const Kernel mix = own.load_module(kHost, image).kernel("mix");
    parent.Say("loaded");
    parent.Hear();
    Buffer read_only = own.open(token);
    Buffer dst = own.allocate(kHost, kSize);
    const Queue queue = own.queue(kHost);
    parent.Say(Outcome([&] { queue.launch(mix, {}, dst, in(read_only), kSize, 0U); }));
    {
      const Graph graph = own.graph();
      graph.copy_strided(kHost, dst, read_only.view(9, 99), {3, 2, 5, 7},
                         {graph.fill(kHost, dst.view(0, 50), 1)});
      queue.fill(dst, 2);
      queue.copy(dst, read_only);
      queue.launch(graph.finalize());
    }
    queue.synchronize(kPatience);
    Bytes expected = bytes;
    std::fill_n(expected.begin(), 50, std::byte{1});
    ReferenceCopy(expected, 0, bytes, 9, {3, 2, 5, 7});
    parent.Say(dst.read() == expected && read_only.read() == bytes ? "right" : "wrong");
    parent.Hear();
    dst.close();
    parent.Say(Cat(UsedBytes(own) < 2 * kSize));
    parent.Hear();
  });
  ASSERT_EQ(stranger.Hear(), "loaded");
  const std::vector<pid_t> two = open.workers();
  const pid_t runs_code = two.at(two.at(0) == owners_worker ? 1 : 0);
  stranger.Say("go on");
  EXPECT_THAT(stranger.Hear(), FailedWith("PERMISSION_DENIED", "copy it to a buffer of your own"));
  EXPECT_EQ(stranger.Hear(), "right");
  for (const pid_t worker : open.workers()) {
    EXPECT_EQ(HasMapped(worker, secret.map()), worker != runs_code && worker != owners_worker);
  }
  stranger.Say("close");
  EXPECT_EQ(stranger.Hear(), "1");
  stranger.Kill();
  EXPECT_TRUE(Eventually([&] { return UsedBytes(owner) == RoundUp(kSize, 4096); }));
}

// Descriptions and commands that libacceld would never send.
class RawGraphs : public WithDaemon {
 protected:
  static std::string Describe(const std::vector<shm::WireCommand>& commands, uint32_t slots) {
    const auto count = static_cast<uint32_t>(commands.size());
    const shm::GraphHeader header{count, count, 0, 0, 0, slots};
    std::string bytes(shm::DescriptionBytes(header), '\0');
    std::memcpy(bytes.data(), &header, sizeof header);
    std::memcpy(&bytes[sizeof header], commands.data(), count * sizeof(shm::WireCommand));
    return bytes;
  }

  // The new handle is `executable`.
  std::string Finalize(const std::string& description, bool sealed = true) {
    v1::Request request;
    request.mutable_create_program()->set_kind(v1::KIND_EXECUTABLE);
    request.mutable_create_program()->set_size(description.size());
    request.mutable_create_program()->add_devices(kHost);
    const RawClient::Answer created = raw.Call(request);
    const int file = created.fds.at(0).get();
    EXPECT_EQ(pwrite(file, description.data(), description.size(), 0), description.size());
    if (sealed) fcntl(file, F_ADD_SEALS, F_SEAL_WRITE);
    request.mutable_build_program()->set_handle(Raw(executable = created.handle()));
    return raw.Call(request).outcome();
  }

  std::string RunAll(const std::vector<shm::WireCommand>& commands) {
    const RawClient::Ring ring = raw.OpenQueue();
    ring.producer->PushAll(commands);
    Eventually([&] { return ring.producer->HasEnded(commands.size()); });
    return Outcome(ring.producer->status());
  }

  static shm::WireCommand Fill(Handle buffer, uint64_t size) {
    return {Op::kFill, {buffer, {}, 0, 1, Shape::Contiguous(size)}};
  }
  shm::WireCommand Head(Op op, uint32_t followers) const {
    return {op, {executable, Handle{followers}}};
  }

  RawClient raw{daemon};
  RawClient::Answer greeting = raw.Hello();
  Handle buffer = raw.Allocate(64).handle();
  Handle executable{};
};

TEST_F(RawGraphs, WorkerChecksWhatTheLibraryWouldHave) {
  EXPECT_THAT(Finalize(Describe({Fill(buffer, 64)}, 0), false),
              FailedWith("FAILED_PRECONDITION", "sealed"));
  EXPECT_THAT(Finalize(Describe({Fill(buffer, 1), Fill(buffer, 65)}, 0)),
              FailedWith("OUT_OF_RANGE", "node 1 on host:0"));
  EXPECT_THAT(Finalize(Describe({Fill(Handle{999}, 1)}, 0)), FailedWith("NOT_FOUND", "node 0"));
  EXPECT_THAT(Finalize(Describe({Fill(shm::SlotHandle(1), 1)}, 1)),
              FailedWith("INVALID_ARGUMENT", "slot"));

  const std::string slotted = Describe({Fill(buffer, 1), Fill(shm::SlotHandle(0), 64)}, 1);
  const auto attempt = [&](const auto& commands) {
    EXPECT_EQ(Finalize(slotted), "OK");
    return RunAll(commands());
  };
  const auto bound_at = [&](uint64_t offset) {
    return attempt([&] {
      return std::vector{Head(Op::kLaunch, 1), shm::ViewFollower(buffer, offset, 64, true)};
    });
  };
  EXPECT_EQ(bound_at(0), "OK");
  EXPECT_THAT(bound_at(1), FailedWith("OUT_OF_RANGE", "node 1"));
  EXPECT_THAT(bound_at(UINT64_MAX), FailedWith("OUT_OF_RANGE", "node 1"));
  EXPECT_THAT(attempt([&] { return std::vector{Head(Op::kLaunch, 0)}; }),
              FailedWith("INVALID_ARGUMENT", "binds 0"));
  EXPECT_THAT(attempt([&] {
                return std::vector{Head(Op::kUpdate, 1), shm::WireCommand{Op::kSignal}};
              }),
              FailedWith("INVALID_ARGUMENT", "only operands"));
  EXPECT_THAT(raw.Run(Head(Op::kKernel, UINT32_MAX)), FailedWith("INVALID_ARGUMENT", "too many"));
  EXPECT_THAT(raw.Run(Head(Op::kKernel, 0)), FailedWith("INVALID_ARGUMENT", "not a module's"));
}

TEST_F(RawGraphs, DamagedDescriptionsCostNoWorker) {
  const shm::WireCommand copy{Op::kCopy, {buffer, buffer, 0, 32, {2, 4, 8, 8}}};
  const std::string whole =
      Describe({Fill(buffer, 64), copy, {Op::kEmpty}, Fill(shm::SlotHandle(0), 8)}, 1);
  std::mt19937_64 random(1);
  int launched = 0;
  for (int i = 0; i < 600; ++i) {
    std::string damaged = whole;
    damaged[random() % damaged.size()] =
        static_cast<char>(random() % 2 == 0 ? random() : random() % 12);
    if (Finalize(damaged) != "OK" || i % 3 != 0) continue;
    launched +=
        RunAll({Head(Op::kLaunch, 1), shm::ViewFollower(buffer, 0, 8, true)}) == "OK" ? 1 : 0;
  }
  EXPECT_GT(launched, 10);
  EXPECT_THAT(daemon.log(), ::testing::Not(::testing::HasSubstr("worker")));
}

}  // namespace
}  // namespace acceld::testing
