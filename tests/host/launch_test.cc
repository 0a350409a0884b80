// Modules, kernels and graphs, at the device interface.
#include <elf.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <future>
#include <set>
#include <sstream>
#include <thread>

#include "backends/host/backlog.h"
#include "backends/host/module.h"
#include "backends/host/running.h"
#include "backends/host/stream.h"
#include "proto/base/limits.h"
#include "proto/posix/memory.h"
#include "tests/host/reference.h"
#include "tests/support/expect.h"
#include "tests/support/process.h"

namespace acceld::backend::host {
namespace {

using testing::Dice;
using testing::FailedWith;
using testing::Must;
using testing::Outcome;

// A module's bytes, and a memfd with them.
class File {
 public:
  explicit File(std::string bytes)
      : bytes_(std::move(bytes)), fd_(Must(posix::CreateSharedMemory("module", bytes_.size()))) {
    EXPECT_EQ(pwrite(fd_.get(), bytes_.data(), bytes_.size(), 0), bytes_.size());
  }

  int fd() const { return fd_.get(); }
  Result<std::unique_ptr<Module>> Load() const {
    return LoadModule({std::as_bytes(std::span(bytes_)), fd()});
  }

 private:
  std::string bytes_;
  posix::Fd fd_;
};

std::string Built(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(testing::BuiltPath(path)).rdbuf();
  return bytes.str();
}

std::string UsualModule() { return Built("tests/kernels/host.module"); }
std::string OddModule() { return Built("tests/host/odd.module"); }

template <typename... Values>
Launch Call(const Kernel& kernel, const Geometry& geometry, const Values&... values) {
  Launch launch{&kernel, geometry, {}};
  (launch.arguments.Add(std::as_bytes(std::span(&values, 1))), ...);
  return launch;
}

Geometry Row(uint32_t blocks, uint32_t threads = 1) { return {{blocks, 1, 1}, {threads, 1, 1}}; }

// Drives a stream as a worker does.
void Finish(Stream& stream, bool lend) {
  const uint64_t mark = Must(stream.Mark());
  for (Progress progress{}; progress.reached < mark;) {
    progress = Must(stream.Poll());
    if (progress.wants_thread && lend) {
      stream.Lend();
    } else if (!progress.worked) {
      stream.Await(mark);
    }
  }
}

// The same, for when Lend may be stuck.
void FinishWithStandby(Stream& stream) {
  const uint64_t mark = Must(stream.Mark());
  std::future<void> lent;
  if (Must(stream.Poll()).wants_thread) {
    lent = std::async(std::launch::async, [&] { stream.Lend(); });
    lent.wait_for(std::chrono::milliseconds(1));
  }
  while (Must(stream.Poll()).reached < mark) stream.Await(mark);
}

// A kernel of this program's, which calls the function that its argument points to.
using Body = std::function<void(const acceld_block&)>;
void CallBody(const acceld_block& block, const Body* body) { (*body)(block); }
HostKernel Trampoline() { return {"trampoline", detail::HostKernel<CallBody>::entry}; }

void Tally(const acceld_block& block, uint32_t* counts) { ++counts[block.index.x]; }

TEST(HostModuleTest, ASignatureTellsViewsFromValues) {
  const auto module = Must(File(UsualModule()).Load());
  const auto mix = Must(module->Find("mix"));
  std::vector<std::pair<uint32_t, bool>> parameters;
  for (const Parameter& parameter : *mix->signature()) {
    parameters.emplace_back(parameter.bytes, parameter.kind == Parameter::Kind::kPointer);
  }
  EXPECT_EQ(parameters, (decltype(parameters){{8, true}, {8, true}, {8, false}, {4, false}}));
}

TEST(HostModuleTest, ABadImageIsRefusedWithItsCauseAndNoPath) {
  const std::string good = UsualModule();
  const auto patched = [&](size_t at, const std::string& with) {
    return std::string(good).replace(at, with.size(), with);
  };
  const std::pair<std::string, const char*> cases[] = {
      {".version 7.0", "takes a shared object"},
      {good.substr(0, 20), "truncated"},
      {good.substr(0, good.size() / 2), "truncated"},
      {patched(offsetof(Elf64_Ehdr, e_machine), {static_cast<char>(EM_CUDA)}), "architecture"},
      {patched(good.find("sched_yield"), "x"), "undefined symbol: xched_yield"},
      {patched(good.find("libc.so"), "libq"), "libq.so.6: cannot open"}};
  for (const auto& [bytes, cause] : cases) {
    const std::string outcome = Outcome(File(bytes).Load().status());
    EXPECT_THAT(outcome, FailedWith("INVALID_ARGUMENT", cause));
    EXPECT_EQ(outcome.find("/proc"), std::string::npos) << outcome;
  }
}

TEST(HostModuleTest, AMissingOrBadEntryIsRefused) {
  const auto module = Must(File(OddModule()).Load());
  const auto find = [&](const std::string& name) { return Outcome(module->Find(name).status()); };
  EXPECT_THAT(find("absent"), FailedWith("NOT_FOUND", "acceld_kernel_absent"));
  EXPECT_THAT(find({"count\0x", 7}), FailedWith("NOT_FOUND", "count\\x00x"));
  EXPECT_THAT(find("future"), FailedWith("INVALID_ARGUMENT", "ABI number is 2"));
  EXPECT_THAT(find("greedy"), FailedWith("INVALID_ARGUMENT", "100000 parameters"));
  EXPECT_THAT(find("sizeless"), FailedWith("INVALID_ARGUMENT", "parameter_sizes is null"));
  EXPECT_THAT(find("idle"), FailedWith("INVALID_ARGUMENT", "run is null"));
}

TEST(HostModuleTest, ADescriptorsNumberDoesNotBringBackAnEarlierModule) {
  int number = -1;
  {
    const File file(OddModule());
    number = file.fd();
    Must(file.Load());
  }
  const File file(UsualModule());
  ASSERT_EQ(file.fd(), number);
  EXPECT_EQ(Outcome(Must(file.Load())->Find("mix").status()), "OK");
}

TEST(HostModuleTest, ModulesOfOneImageShareTheirDataAndOthersDoNot) {
  Workforce workforce(1);
  const File file(OddModule());
  const File twin(OddModule());
  std::vector<std::unique_ptr<Module>> modules;
  std::vector<uint32_t> counts;
  for (const File* from : {&file, &file, &twin}) {
    const auto count = Must(modules.emplace_back(Must(from->Load()))->Find("count"));
    Must(CreateStream(workforce)->Run(Call(*count, {}, &counts.emplace_back())));
  }
  EXPECT_EQ(counts, (std::vector<uint32_t>{1, 2, 1}));
}

TEST(HostModuleTest, AGeometryPastTheLimitsIsRefused) {
  const HostKernel kernel = Trampoline();
  EXPECT_EQ(
      Outcome(kernel.Check({{1 << 16, 1 << 16, 1 << 16}, {1, 1, 1}, limits::kHostSharedBytes})),
      "OK");
  EXPECT_THAT(Outcome(kernel.Check({{1U << 31, 1U << 31, 4}})),
              FailedWith("INVALID_ARGUMENT", "blocks, not 2147483648 by"));
  EXPECT_THAT(Outcome(kernel.Check({.shared_bytes = limits::kHostSharedBytes + 1})),
              FailedWith("INVALID_ARGUMENT", "shared memory"));
}

// The parameter is the size of the workforce.
class LaunchTest : public ::testing::TestWithParam<uint32_t> {
 protected:
  // Replays it often enough for its kernels to be known as what they are.
  void Rehearse(HostGraph& graph) {
    for (int i = 0; i < 5; ++i) {
      Must(stream_->Replay(graph));
      Finish(*stream_, true);
    }
  }

  const std::unique_ptr<Module> module_ = Must(File(UsualModule()).Load());
  const HostKernel trampoline_ = Trampoline();
  Workforce workforce_{GetParam()};
  std::unique_ptr<Stream> stream_ = CreateStream(workforce_);
};

TEST_P(LaunchTest, EveryBlockRunsOnceWithItsOwnIndex) {
  const auto survey = Must(module_->Find("survey"));
  for (const auto& [x, y, z] : {std::array{1U, 1U, 1U}, {2, 1, 2}, {37, 11, 23}, {1, 3, 1}}) {
    std::vector<uint32_t> expected;
    for (uint32_t i = 0; i < x * y * z; ++i) {
      expected.insert(expected.end(), {i % x, i / x % y, i / x / y, x, y, z, 4, 5, 6});
    }
    for (int round = 0; round < 4; ++round) {
      std::vector<uint32_t> words(expected.size());
      Must(stream_->Run(Call(*survey, {{x, y, z}, {4, 5, 6}}, words.data())));
      Finish(*stream_, round != 1);
      ASSERT_EQ(words, expected);
    }
  }
}

TEST_P(LaunchTest, ABlockHasAlignedSharedMemoryToItself) {
  std::atomic<int> good = 0;
  const Body body = [&](const acceld_block& block) {
    const std::span bytes(static_cast<uint8_t*>(block.shared), block.shared_bytes);
    std::fill(bytes.begin(), bytes.end(), block.index.x);
    std::this_thread::yield();
    good += std::count(bytes.begin(), bytes.end(), block.index.x) == limits::kHostSharedBytes &&
            reinterpret_cast<uintptr_t>(block.shared) % 64 == 0;
  };
  Must(stream_->Run(Call(trampoline_, {{6, 1, 1}, {1, 1, 1}, limits::kHostSharedBytes}, &body)));
  Finish(*stream_, true);
  EXPECT_EQ(good, 6);
}

TEST_P(LaunchTest, OnlyLendRunsAKernelOnTheRingThreadAndItIsNamedMeanwhile) {
  std::thread::id runner;
  const char* name = nullptr;
  const Body body = [&](const acceld_block&) {
    runner = std::this_thread::get_id();
    name = RunningKernel();
  };
  Must(stream_->Run(Call(trampoline_, {}, &body)));
  const uint64_t mark = Must(stream_->Mark());
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(Must(stream_->Poll()).wants_thread);
  EXPECT_EQ(name, nullptr);
  stream_->Lend();
  EXPECT_EQ(Must(stream_->Poll()).reached, mark);
  EXPECT_EQ(runner, std::this_thread::get_id());
  EXPECT_STREQ(name, "trampoline");
  EXPECT_EQ(RunningKernel(), nullptr);
}

TEST_P(LaunchTest, AKernelThatWasLongIsKeptFromTheRingThread) {
  const Body body = [&](const acceld_block&) {};
  trampoline_.pace() = 1e9;
  Must(stream_->Run(Call(trampoline_, {}, &body)));
  EXPECT_FALSE(Must(stream_->Poll()).wants_thread);
  Finish(*stream_, true);
}

TEST_P(LaunchTest, AGridIsSpreadOverAllThreadsThoughItWasTakenToBeQuick) {
  for (const Pace pace : {kUnknownPace, Pace{1}, Pace{1e9}}) {
    std::atomic<uint32_t> arrived = 0;
    const Body body = [&](const acceld_block&) {
      ++arrived;
      EXPECT_TRUE(testing::Eventually([&] { return arrived >= GetParam(); }));
    };
    trampoline_.pace() = pace;
    Must(stream_->Run(Call(trampoline_, Row(100), &body)));
    FinishWithStandby(*stream_);
    EXPECT_EQ(arrived, 100);
  }
}

TEST_P(LaunchTest, KernelsOfSeveralStreamsCanWaitForEachOther) {
  constexpr uint32_t kStreams = 12;
  const auto meet = Must(module_->Find("meet"));
  std::vector<uint32_t> flags(kStreams);
  {
    std::vector<std::jthread> threads;
    for (uint32_t i = 0; i < kStreams; ++i) {
      threads.emplace_back([&, i] {
        const auto stream = CreateStream(workforce_);
        Must(stream->Run(Call(*meet, {}, &flags[i], &flags[(i + 1) % kStreams])));
        Finish(*stream, false);
      });
    }
  }
  EXPECT_EQ(flags, std::vector<uint32_t>(kStreams, 1));
}

TEST_P(LaunchTest, BranchesThatWereQuickCanAllWaitForEachOther) {
  std::atomic<uint32_t> arrived = 0;
  uint32_t awaited = 0;
  const Body body = [&](const acceld_block&) {
    if (++arrived >= awaited) return;
    EXPECT_TRUE(testing::Eventually([&] { return arrived >= awaited; }));
  };
  HostGraph graph(std::vector<Step>(limits::kHostSpareThreads, {Call(trampoline_, {}, &body)}));
  Rehearse(graph);
  arrived = 0;
  awaited = limits::kHostSpareThreads;
  Must(stream_->Replay(graph));
  FinishWithStandby(*stream_);
  EXPECT_EQ(arrived, awaited);
}

TEST_P(LaunchTest, AKernelCanWaitForAFillInAnotherBranch) {
  std::vector<uint8_t> bytes(kMiB);
  std::atomic<bool> filled = true;
  const Body wait = [&](const acceld_block&) {
    while (!filled) std::this_thread::yield();
  };
  const Body tell = [&](const acceld_block&) { filled = true; };
  HostGraph graph(std::vector<Step>{{Call(trampoline_, {}, &wait)},
                                    {Filling{reinterpret_cast<Address>(bytes.data()), kMiB, 1}},
                                    {Call(trampoline_, {}, &tell), {1}}});
  Rehearse(graph);
  filled = false;
  bytes.assign(kMiB, 0);
  Must(stream_->Replay(graph));
  FinishWithStandby(*stream_);
  EXPECT_TRUE(testing::Same(bytes, std::vector<uint8_t>(kMiB, 1)));
}

// Random steps on a few cells of memory, each ordered after those that it conflicts with.
class Program {
 public:
  Program(uint64_t seed, const Kernel* mix, uint32_t steps) : dice_(seed), mix_(mix) {
    dice_.Scramble(actual_);
    expected_ = actual_;
    std::array<std::set<uint32_t>, kCells> users;
    std::array<std::set<uint32_t>, kCells> writer;
    for (uint32_t i = 0; i < steps; ++i) {
      const uint64_t to = dice_.UpTo(kCells - 1);
      const uint64_t from = (to + 1 + dice_.UpTo(kCells - 2)) % kCells;
      std::set<uint32_t> after = std::exchange(users[to], {i});
      after.insert(writer[from].begin(), writer[from].end());
      writer[to] = {i};
      users[from].insert(i);
      roles_.push_back({dice_.UpTo(mix != nullptr ? 5 : 2), to * kCellBytes, from * kCellBytes});
      steps_.push_back({Reroll(i), {after.begin(), after.end()}});
    }
  }

  const std::vector<Step>& steps() const { return steps_; }

  void UpdateOne(Graph& graph) {
    const uint32_t step = dice_.UpTo(steps_.size() - 1);
    Must(graph.Update(step, Reroll(step)));
  }

  // Does the same plainly to the twin, and compares.
  bool CatchUp() {
    for (const Role& role : roles_) {
      uint8_t* dst = &expected_[role.to];
      const uint8_t* src = &expected_[role.from];
      if (role.kind == 1) std::memset(dst, role.salt, role.size);
      if (role.kind == 2) std::memcpy(dst, src, role.size);
      for (uint64_t i = 0; role.kind > 2 && i < role.size; ++i) {
        dst[i] = dst[i] * 31 + src[i] + role.salt + i;
      }
    }
    return testing::Same(actual_, expected_);
  }

 private:
  static constexpr uint64_t kCells = 8;
  static constexpr uint64_t kCellBytes = 2 * kChunkBytes;

  struct Role {
    uint64_t kind, to, from, size = 0;
    uint8_t salt = 0;
  };

  Work Reroll(uint32_t step) {
    Role& role = roles_[step];
    role.size = dice_.Size(role.kind > 2 ? 8 * kKiB : kCellBytes);
    role.salt = dice_.UpTo(255);
    const auto dst = reinterpret_cast<Address>(&actual_[role.to]);
    const auto src = reinterpret_cast<Address>(&actual_[role.from]);
    if (role.kind == 0) return NoWork();
    if (role.kind == 1) return Filling{dst, role.size, role.salt};
    if (role.kind == 2) return Transfer{dst, src, Shape::Contiguous(role.size)};
    return Call(*mix_, Row(dice_.Size(64), dice_.Size(256)), dst, src, role.size,
                uint32_t{role.salt});
  }

  Dice dice_;
  const Kernel* mix_;
  std::vector<uint8_t> actual_ = std::vector<uint8_t>(kCells * kCellBytes);
  std::vector<uint8_t> expected_;
  std::vector<Role> roles_;
  std::vector<Step> steps_;
};

TEST_P(LaunchTest, KernelsKeepTheirOrderAmongCopies) {
  const auto mix = Must(module_->Find("mix"));
  Program program(GetParam(), mix.get(), 300);
  for (int round = 0; round < 4; ++round) {
    for (const Step& step : program.steps()) {
      if (const auto* launch = std::get_if<Launch>(&step.work)) Must(stream_->Run(*launch));
      if (const auto* transfer = std::get_if<Transfer>(&step.work)) Must(stream_->Copy(*transfer));
      if (const auto* fill = std::get_if<Filling>(&step.work)) {
        Must(stream_->Fill(fill->dst, fill->size, fill->value));
      }
      if (round % 2 == 0 && Must(stream_->Poll()).wants_thread) stream_->Lend();
    }
    Finish(*stream_, round < 2);
    ASSERT_TRUE(program.CatchUp());
  }
}

TEST_P(LaunchTest, RandomGraphsMatchTheirStepsInOrderThroughUpdates) {
  const auto mix = Must(module_->Find("mix"));
  for (uint32_t seed = 0; seed < 5; ++seed) {
    Program program(seed, seed % 3 == 0 ? nullptr : mix.get(), 1 + 40 * seed);
    HostGraph graph(program.steps());
    for (int round = 0; round < 6; ++round) {
      Must(stream_->Replay(graph));
      round % 3 == 0 ? FinishWithStandby(*stream_) : Finish(*stream_, round % 3 == 1);
      ASSERT_TRUE(program.CatchUp()) << "seed " << seed << ", round " << round;
      for (uint32_t i = 0; i < seed; ++i) program.UpdateOne(graph);
    }
  }
}

TEST_P(LaunchTest, AGraphOfNoStepsEnds) {
  HostGraph graph({});
  Must(stream_->Replay(graph));
  const uint64_t mark = Must(stream_->Mark());
  EXPECT_EQ(Must(stream_->Poll()).reached, mark);
}

INSTANTIATE_TEST_SUITE_P(Host, LaunchTest, ::testing::Values(1, 2, 5));

TEST(HostLoanTest, AStreamNeedNotQueueForTheRingThreadBehindAnother) {
  const HostKernel kernel = Trampoline();
  kernel.pace() = 50e3;
  const Body body = [](const acceld_block&) {};
  Workforce workforce(2);
  const std::array streams = {CreateStream(workforce), CreateStream(workforce)};
  for (const auto& stream : streams) {
    Must(stream->Run(Call(kernel, {}, &body)));
    Must(stream->Mark());
    Must(stream->Poll());
  }
  EXPECT_TRUE(testing::Eventually([&] { return Must(streams[1]->Poll()).reached == 1; }));
  EXPECT_EQ(Must(streams[0]->Poll()).reached, 0);
}

TEST(HostGraphTest, EveryBlockRunsOnceWheneverTheDispatcherIsRelieved) {
  constexpr uint32_t kSteps = 200;
  constexpr uint32_t kBlocks = 3;
  constexpr uint32_t kReplays = 300;
  const HostKernel kernel{"tally", detail::HostKernel<Tally>::entry};
  std::vector<uint32_t> counts(kSteps * kBlocks);
  std::vector<Step> steps;
  for (uint32_t i = 0; i < kSteps; ++i) {
    steps.push_back({Call(kernel, Row(kBlocks), &counts[i * kBlocks])});
    if (i > 0) steps.back().after = {i / 2};
  }
  HostGraph graph(steps);
  Backlog backlog(2);
  const auto work = [&] {
    backlog.Dispatch(Reach::kLongKernels, kWakeTime);
    backlog.RunPart(Reach::kLongKernels);
  };
  for (uint32_t i = 0; i < kReplays; ++i) backlog.Add(graph);
  backlog.AddMark(1);
  const std::jthread other([&] {
    while (backlog.reached() == 0) work();
  });
  while (backlog.reached() == 0) {
    if (backlog.Relieve()) work();
  }
  EXPECT_EQ(counts, std::vector<uint32_t>(counts.size(), kReplays));
}

TEST(HostGraphTest, TheLargestChainAndFanRunInManyShortPolls) {
  Workforce workforce(2);
  const auto stream = CreateStream(workforce);
  for (const bool chain : {true, false}) {
    std::vector<uint8_t> bytes(limits::kGraphNodes);
    std::vector<Step> steps;
    for (uint32_t i = 0; i < bytes.size(); ++i) {
      steps.push_back({Filling{reinterpret_cast<Address>(&bytes[i]), 1, 1}});
      if (i > 0) steps.back().after = {chain ? i - 1 : 0};
    }
    HostGraph graph(steps);
    Must(stream->Replay(graph));
    EXPECT_TRUE(Must(stream->Poll()).worked);
    EXPECT_LT(std::count(bytes.begin(), bytes.end(), 1), 1000);
    Finish(*stream, false);
    EXPECT_EQ(std::count(bytes.begin(), bytes.end(), 1), bytes.size());
  }
}

}  // namespace
}  // namespace acceld::backend::host
