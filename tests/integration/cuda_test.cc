// What is particular to CUDA, through a real daemon on the fake driver.
#include <algorithm>
#include <fstream>

#include "tests/fakes/fake_cuda.h"
#include "tests/gpu/in_child.h"
#include "tests/gpu/kernels.h"
#include "tests/support/daemon.h"
#include "tests/support/expect.h"

namespace acceld::testing {
namespace {

using gpu::Bytes;
using gpu::Direct;
using gpu::Pattern;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr uint64_t kSize = 3 * kMiB + 5;

// A daemon on a fake machine, and a client.
struct Node {
  explicit Node(const fake::Machine& machine = {}) : cuda(machine) {}

  Buffer Holding(const std::string& device, const Bytes& contents) const {
    Buffer buffer = client.allocate(device, contents.size());
    buffer.write(contents);
    return buffer;
  }

  void Copy(const View& dst, const View& src, const std::string& device = "cuda:0") const {
    const Queue queue = client.queue(device);
    queue.copy(dst, src);
    queue.synchronize(kPatience);
  }

  // Checks a strided copy against the plain loop.
  void ExpectStridedCopy(const char* to, const char* from, Queue::Strides strides) const {
    Bytes expected = Pattern(kSize, 9);
    const Buffer dst = Holding(to, expected);
    const Queue queue = client.queue("cuda:0");
    queue.copy_strided(dst, Holding(from, bytes), strides);
    queue.synchronize(kPatience);
    for (uint64_t i = 0; i < strides.count; ++i) {
      std::copy_n(&bytes[i * strides.src_stride], strides.block, &expected[i * strides.dst_stride]);
    }
    EXPECT_TRUE(dst.read() == expected) << from << " to " << to << ", " << strides.src_stride;
  }

  // Reverses the order of 1000 blocks, with a command for each.
  void ExpectSmallCopies() const {
    constexpr uint64_t kBlock = 100;
    const Buffer src = Holding("host:0", bytes);
    const Buffer dst = client.allocate("cuda:0", 1000 * kBlock);
    const Queue queue = client.queue("cuda:0");
    const Timeline gate = client.timeline();
    Bytes expected(dst.size());
    queue.wait(gate, 1);
    for (uint64_t from = 0; from < dst.size(); from += kBlock) {
      const uint64_t to = dst.size() - kBlock - from;
      queue.copy(dst.view(to, kBlock), src.view(from, kBlock));
      std::copy_n(&bytes[from], kBlock, &expected[to]);
    }
    gate.signal(1);
    queue.synchronize(kPatience);
    EXPECT_TRUE(dst.read() == expected);
  }

  FakeCuda cuda;
  Daemon daemon{{.environment = cuda.environment()}};
  Client client = daemon.Connect();
  Bytes bytes = Pattern(kSize, 1);
};

class CudaTest : public ::testing::Test, protected Node {};

std::vector<std::string> DeviceIds(const Client& client) {
  std::vector<std::string> ids;
  for (const Device& device : client.devices()) ids.push_back(device.id);
  return ids;
}

TEST_F(CudaTest, ListsGpusWithoutOpeningThem) {
  EXPECT_THAT(DeviceIds(client), ElementsAre("cuda:0", "cuda:1", "cuda:2", "host:0"));
  const Device device = client.devices()[1];
  EXPECT_EQ(device.uuid, "GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1");
  EXPECT_EQ(device.total_bytes, 16 * kGiB);
  EXPECT_EQ(cuda.count("cuDevicePrimaryCtxRetain"), 0);
}

// ---- Mapping ----

TEST_F(CudaTest, AMappingIsADevicePointerUnderTheClientsOwnNumbering) {
  const Buffer buffer = Holding("cuda:2", bytes);
  const std::string token = buffer.export_token({.writable = true});
  const Bytes news = Pattern(100, 2);
  EXPECT_EQ(InChild(cuda,
                    [&] {
                      setenv("CUDA_VISIBLE_DEVICES", "1,2", 1);
                      const Client own = daemon.Connect();
                      const Mapping mapping = own.open(token).view(7, 100).map();
                      EXPECT_EQ(mapping.ordinal(), 1);
                      const Direct direct(own.devices()[2].uuid);
                      EXPECT_EQ(direct.Read(mapping.data(), 100), Bytes(&bytes[7], &bytes[107]));
                      direct.Write(mapping.data(), news);
                    }),
            0);
  EXPECT_EQ(buffer.view(7, 100).read(), news);
}

TEST_F(CudaTest, MappingLeavesTheCurrentContextAlone) {
  EXPECT_EQ(InChild(cuda,
                    [&] {
                      const Direct direct;
                      daemon.Connect().allocate("cuda:1", 1).map();
                      CUcontext current = nullptr;
                      CUDA_MUST(direct, cuCtxGetCurrent, &current);
                      EXPECT_EQ(current, direct.context().handle());
                    }),
            0);
}

TEST_F(CudaTest, APublishedBufferIsMappedReadOnly) {
  Holding("cuda:0", bytes).publish("weights");
  EXPECT_EQ(InChild(cuda,
                    [&] {
                      const Client own = daemon.Connect();
                      const Mapping mapping = own.open_name("weights").map();
                      EXPECT_FALSE(mapping.writable());
                      const Direct direct;
                      EXPECT_TRUE(direct.Read(mapping.data(), kSize) == bytes);
                      EXPECT_THROW(direct.Write(mapping.data(), Bytes(1)), std::runtime_error);
                    }),
            0);
  EXPECT_THAT(cuda.TakeBreaches(), HasSubstr("read-only"));
}

TEST_F(CudaTest, AClientThatCannotSeeTheGpuCannotMapButCanRead) {
  Holding("cuda:1", bytes).publish("weights");
  for (const char* visible : {"0", ""}) {
    EXPECT_EQ(InChild(cuda,
                      [&] {
                        setenv("CUDA_VISIBLE_DEVICES", visible, 1);
                        const Client own = daemon.Connect();
                        const Buffer buffer = own.open_name("weights");
                        EXPECT_ERROR(buffer.map(), "NOT_FOUND", "CUDA_VISIBLE_DEVICES");
                        EXPECT_TRUE(buffer.read() == bytes);
                      }),
              0);
  }
}

// ---- A driver that does not start ----

void ExpectOnlyHost(DaemonOptions options, const std::string& reason) {
  const Daemon daemon(std::move(options));
  const Client client = daemon.Connect();
  EXPECT_THAT(DeviceIds(client), ElementsAre("host:0"));
  EXPECT_ERROR(client.allocate("cuda:0", 1), "NOT_FOUND", "cuda:0");
  EXPECT_THAT(daemon.log(), HasSubstr(reason));
  const Buffer buffer = client.allocate("host:0", 1);
  const Queue queue = client.queue("host:0");
  queue.fill(buffer, 7);
  queue.synchronize(kPatience);
  EXPECT_THAT(buffer.read(), ElementsAre(std::byte{7}));
}

TEST(CudaStart, AMissingDriverCostsOnlyCuda) {
  // The loader stops at a file that is no library, whatever driver the machine has.
  const TempDir folder;
  std::ofstream(folder.path() / "libcuda.so.1") << "not a library";
  ExpectOnlyHost({.environment = {"LD_LIBRARY_PATH=" + folder.path().string()}},
                 "no NVIDIA driver");
}

TEST(CudaStart, AFailingDriverCostsOnlyCuda) {
  const FakeCuda cuda;
  cuda.FailAt("cuInit", CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
  ExpectOnlyHost({.environment = cuda.environment()}, "reload the module or reboot");
}

TEST(CudaStart, ACrashingDriverCostsOnlyCuda) {
  const FakeCuda cuda;
  cuda.CrashAt("cuInit");
  ExpectOnlyHost({.environment = cuda.environment()}, "SIGSEGV");
}

TEST(CudaStart, AHangingDriverCostsOnlyCuda) {
  const FakeCuda cuda;
  cuda.HangAt("cuInit");
  ExpectOnlyHost({.flags = {"--driver-timeout", "2s"}, .environment = cuda.environment()}, "2.0 s");
}

TEST(CudaStart, AGpuThatCannotShareMemorySaysSo) {
  const Node node({.shares_memory = false});
  EXPECT_ERROR(node.client.allocate("cuda:0", 1), "UNIMPLEMENTED", "cannot share memory");
}

// ---- A driver that fails later ----

class CudaLossTest : public CudaTest {
 protected:
  void ExpectOneWorkerLost(const std::function<void()>& inject) {
    const Buffer src = Holding("cuda:0", bytes);
    const Buffer dst = client.allocate("cuda:0", kSize);
    const Timeline done = client.timeline();
    const Queue queue = client.queue("cuda:0");
    const std::vector<pid_t> workers = daemon.workers();
    ASSERT_EQ(workers.size(), 1);

    cuda.HangAt(fake::kExecute, 1);
    queue.fill(dst, 1);
    queue.copy(dst, src);
    queue.signal(done, 1);
    ASSERT_TRUE(Eventually([&] { return cuda.hanging(fake::kExecute) == 1; }));
    inject();
    EXPECT_ERROR(queue.synchronize(kPatience), "ABORTED", "");
    EXPECT_ERROR(done.wait(1, kPatience), "ABORTED", "");
    EXPECT_TRUE(Eventually([&] { return IsGone(workers[0]); }));

    Copy(dst, src);
    EXPECT_TRUE(dst.read() == bytes);
  }
};

TEST_F(CudaLossTest, AStickyErrorInACopyCostsOneWorkerAndNoBuffer) {
  ExpectOneWorkerLost([&] { cuda.FailAt(fake::kExecute, CUDA_ERROR_ILLEGAL_ADDRESS, 1); });
  EXPECT_THAT(daemon.log(), HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS"));
}

TEST_F(CudaLossTest, ACrashInACopyCostsOneWorkerAndNoBuffer) {
  ExpectOneWorkerLost([&] { cuda.CrashAt(fake::kExecute, 1); });
}

TEST_F(CudaTest, MemoryThatOthersTookIsResourceExhausted) {
  const Process other([&](const Line& line) {
    cuda.Enter();
    const Direct direct;
    const auto memory = direct.AllocateOnDevice(10 * kGiB);
    line.Say("taken");
    line.Hear();
  });
  other.Hear();
  EXPECT_ERROR(client.allocate("cuda:0", 10 * kGiB), "RESOURCE_EXHAUSTED", "OUT_OF_MEMORY");
  EXPECT_EQ(client.devices()[0].used_bytes, 0);
  EXPECT_TRUE(Holding("cuda:0", bytes).read() == bytes);
}

TEST_F(CudaTest, AClosedBufferGoesBackToTheDriver) {
  const Queue queue = client.queue("cuda:0");
  const uint64_t before = cuda.used_bytes(0);
  Buffer buffer = client.allocate("cuda:0", kGiB);
  queue.fill(buffer.view(0, 1), 1);
  EXPECT_EQ(cuda.used_bytes(0), before + kGiB);
  buffer.close();
  EXPECT_TRUE(Eventually([&] { return cuda.used_bytes(0) == before; }));
}

// ---- Routes ----

TEST_F(CudaTest, PeersCopyDirectly) {
  const Buffer dst = client.allocate("cuda:1", kSize);
  Copy(dst, Holding("cuda:0", bytes));
  EXPECT_EQ(cuda.count(fake::kPeerBytes), kSize);
  EXPECT_EQ(cuda.count(fake::kDeviceToHostBytes), 0);
  EXPECT_TRUE(dst.read() == bytes);
}

TEST_F(CudaTest, OtherGpusCopyThroughPinnedMemory) {
  const Buffer dst = client.allocate("cuda:2", kSize);
  Copy(dst, Holding("cuda:0", bytes));
  EXPECT_EQ(cuda.count(fake::kPeerBytes), 0);
  EXPECT_EQ(cuda.count(fake::kDeviceToHostBytes), kSize);
  EXPECT_TRUE(dst.read() == bytes);
  EXPECT_EQ(cuda.count(fake::kPageableBytes), 0);
}

TEST_F(CudaTest, APublishedHostBufferIsPinnedOnceForAllGpus) {
  Holding("host:0", bytes).publish("weights");
  const Buffer src = client.open_name("weights");
  std::vector<Buffer> copies;
  for (const char* device : {"cuda:0", "cuda:2"}) {
    Copy(copies.emplace_back(client.allocate(device, kSize)), src, device);
  }
  EXPECT_EQ(cuda.count("cuMemHostRegister"), 1);
  EXPECT_EQ(cuda.count(fake::kHostToDeviceBytes), 2 * kSize);
  for (const Buffer& copy : copies) EXPECT_TRUE(copy.read() == bytes);
}

TEST_F(CudaTest, HostMemoryThatCannotBePinnedIsStaged) {
  const Buffer dst = client.allocate("cuda:0", kSize);
  cuda.FailAt("cuMemHostRegister", CUDA_ERROR_OUT_OF_MEMORY, 1);
  Copy(dst, Holding("host:0", bytes));
  EXPECT_EQ(cuda.count("cuMemHostRegister"), 2);
  EXPECT_TRUE(dst.read() == bytes);
}

TEST(CudaRoutes, AGpuThatCannotPinReadOnlyMemoryStagesIt) {
  const Node node({.pins_read_only = false, .host_pointer_is_device_pointer = true});
  node.Holding("host:0", node.bytes).publish("weights");
  const Buffer dst = node.client.allocate("cuda:0", kSize);
  node.Copy(dst, node.client.open_name("weights"));
  EXPECT_EQ(node.cuda.count("cuMemHostRegister"), 2);
  EXPECT_TRUE(dst.read() == node.bytes);
}

TEST(CudaRoutes, StridesThatTheDriverWillNotTakeAreStillCopied) {
  const Node node({.max_pitch = 4096});
  for (const char* to : {"cuda:0", "host:0"}) {
    node.ExpectStridedCopy(to, "cuda:0",
                           {.count = 500, .block = 8, .dst_stride = 4100, .src_stride = 8});
    node.ExpectStridedCopy(to, "cuda:0",
                           {.count = 9000, .block = 3, .dst_stride = 7, .src_stride = 5});
    node.ExpectStridedCopy(to, "cuda:0",
                           {.count = 9000, .block = 8, .dst_stride = 12, .src_stride = 0});
    node.ExpectStridedCopy(to, "cuda:0",
                           {.count = 9001, .block = 8, .dst_stride = 8, .src_stride = 3});
  }
  EXPECT_EQ(node.cuda.count(fake::kHostToHostBytes), 0);
}

TEST_F(CudaTest, AStridedCopyIsOneDriverCall) {
  ExpectStridedCopy("cuda:0", "host:0",
                    {.count = 9000, .block = 3, .dst_stride = 7, .src_stride = 5});
  EXPECT_EQ(cuda.count("cuMemcpy2DAsync"), 1);
  EXPECT_EQ(cuda.count(fake::kBatchedCopies), 0);
}

TEST_F(CudaTest, OneQueuesTransferDoesNotWaitForAnothers) {
  const Buffer src = Holding("host:0", bytes);
  const Buffer slow = client.allocate("cuda:0", kSize);
  const Buffer quick = client.allocate("cuda:0", kSize);
  const Queue queue = client.queue("cuda:0");
  cuda.HangAt(fake::kExecute, 1);
  queue.copy(slow, src);
  ASSERT_TRUE(Eventually([&] { return cuda.hanging(fake::kExecute) == 1; }));

  Copy(quick, src);
  EXPECT_TRUE(quick.read() == bytes);
  EXPECT_FALSE(queue.query());
  // Nor does the worker spin or poll while it waits.
  EXPECT_TRUE(Eventually([&] { return IsAsleep(daemon.workers().at(0)); }));

  cuda.Heal(fake::kExecute);
  queue.synchronize(kPatience);
  EXPECT_TRUE(slow.read() == bytes);
}

// ---- Batches ----

TEST(CudaBatches, SmallCopiesShareCallsOfEitherVersion) {
  for (const int version : {13000, 12080}) {
    const Node node({.driver_version = version});
    node.ExpectSmallCopies();
    EXPECT_GE(node.cuda.count(fake::kBatchedCopies), 990);
    EXPECT_LE(node.cuda.count("cuMemcpyBatchAsync"), 5);
  }
}

TEST(CudaBatches, ADriverWithoutThemCopiesOneByOne) {
  const Node node({.driver_version = 12000});
  node.ExpectSmallCopies();
  EXPECT_GE(node.cuda.count("cuMemcpyAsync"), 1000);
}

TEST_F(CudaTest, ADriverThatRefusesBatchesCopiesOneByOne) {
  cuda.FailAt("cuMemcpyBatchAsync", CUDA_ERROR_INVALID_VALUE);
  ExpectSmallCopies();
  EXPECT_GE(cuda.count("cuMemcpyAsync"), 1000);
}

TEST_F(CudaTest, TheWorkerSleepsWhileAStreamIsFullAndThenGoesOn) {
  constexpr uint64_t kBlocks = 100'000;
  const Buffer src = Holding("cuda:0", Bytes(8, std::byte{7}));
  const Buffer dst = client.allocate("host:0", 8 * kBlocks);
  const Queue queue = client.queue("cuda:0");
  cuda.HangAt(fake::kExecute);
  queue.copy_strided(dst, src, {.count = kBlocks, .block = 8, .dst_stride = 8, .src_stride = 0});
  EXPECT_TRUE(Eventually(
      [&] { return cuda.hanging(fake::kExecute) == 1 && IsAsleep(daemon.workers().at(0)); }));
  EXPECT_LT(cuda.count(fake::kBatchedCopies), 5000);
  cuda.Heal(fake::kExecute);
  queue.synchronize(kPatience);
  EXPECT_TRUE(dst.read() == Bytes(8 * kBlocks, std::byte{7}));
}

TEST_F(CudaTest, CopiesThatDependOnEachOtherThroughTwoHandlesKeepTheirOrder) {
  const Buffer buffer = Holding("cuda:0", bytes);
  const Buffer same = client.open(buffer.export_token());
  const Queue queue = client.queue("cuda:0");
  const Timeline gate = client.timeline();
  queue.wait(gate, 1);
  for (uint64_t at = 0; at < 5000; at += 10)
    queue.copy(buffer.view(at + 10, 10), same.view(at, 10));
  gate.signal(1);
  queue.synchronize(kPatience);
  EXPECT_EQ(buffer.view(5000, 10).read(), Bytes(&bytes[0], &bytes[10]));
}

// ---- Kernels and graphs ----

class CudaKernelTest : public ::testing::Test {
 protected:
  static constexpr uint64_t kBytes = 1000;

  Buffer Holding(const Bytes& contents, const char* device = "cuda:0") const {
    Buffer buffer = client.allocate(device, contents.size());
    buffer.write(contents);
    return buffer;
  }

  void Replay(const Executable& executable, const std::vector<View>& views = {}) const {
    queue.launch(executable, views);
    queue.synchronize(kPatience);
  }

  uint64_t builds() const { return cuda.count("cuGraphInstantiateWithFlags"); }

  FakeCuda cuda;
  Daemon daemon{{.environment = cuda.environment()}};
  Client client = connect({.dir = daemon.dir(), .kernels = true});
  Module module = client.load_module_file("cuda:0", gpu::KernelsPath());
  Kernel mix = module.kernel("mix");
  Queue queue = client.queue("cuda:0");
  Bytes source = Pattern(kBytes, 1);
  Buffer src = Holding(source);
  Bytes expected = Bytes(kBytes);
  Buffer dst = Holding(expected);
};

TEST_F(CudaKernelTest, EveryKindOfModuleRunsAndNoTruncatedOneCostsTheWorker) {
  const std::vector<pid_t> workers = daemon.workers();
  for (const char* file : {"cuda.module", "cuda.sm_90.cubin", "cuda.fatbin"}) {
    const std::string image = gpu::KernelsImage(file);
    EXPECT_ERROR(client.load_module("cuda:0", image.substr(0, image.size() - 20)),
                 "INVALID_ARGUMENT", file == std::string("cuda.module") ? "line" : "truncated");
    const Kernel kernel = client.load_module("cuda:0", image).kernel("mix");
    EXPECT_ERROR(queue.launch(kernel, {}, dst, in(src), kBytes, uint64_t{5}), "INVALID_ARGUMENT",
                 "has 8 bytes, but it takes 4");
    queue.launch(kernel, {.grid = 2, .block = 64}, dst, in(src), kBytes, 5);
    queue.synchronize(kPatience);
    gpu::Mix(expected, source, 5);
    EXPECT_EQ(dst.read(), expected) << file;
  }
  EXPECT_EQ(daemon.workers(), workers);
}

TEST_F(CudaKernelTest, AGraphOnOneGpuIsOneDriverCallAndUpdatesDoNotRebuildIt) {
  const Buffer out = client.allocate("host:0", kBytes);
  const Buffer other_out = client.allocate("host:0", kBytes);
  const Graph graph = client.graph();
  const auto fill = graph.fill("cuda:0", dst, 1);
  const auto kernel = graph.kernel("cuda:0", mix, {}, {dst, slot(0, kBytes), kBytes, 2}, {fill});
  const auto copy = graph.copy("cuda:0", out, dst, {kernel});
  const Executable executable = graph.finalize();
  const auto mixed = [](uint8_t filling, const Bytes& with, uint32_t salt) {
    Bytes bytes(kBytes, std::byte{filling});
    gpu::Mix(bytes, with, salt);
    return bytes;
  };
  for (int replay = 0; replay < 3; ++replay) Replay(executable, {src});
  EXPECT_EQ(out.read(), mixed(1, source, 2));
  EXPECT_EQ(cuda.count("cuGraphExecKernelNodeSetParams"), 0);

  executable.update_fill(fill, dst, 7);
  executable.update_argument(kernel, 3, 8);
  executable.update_geometry(kernel, {.grid = 3, .block = 32});
  executable.update_copy(copy, other_out, dst);
  Replay(executable, {Holding(Pattern(kBytes, 2))});
  EXPECT_EQ(other_out.read(), mixed(7, Pattern(kBytes, 2), 8));
  EXPECT_EQ(builds(), 1);
  EXPECT_EQ(cuda.count("cuGraphLaunch"), 4);
  EXPECT_EQ(cuda.count("cuLaunchKernel"), 0);
}

TEST_F(CudaKernelTest, AnUpdateThatCudaRefusesStillTakesEffect) {
  const Strides strides{.count = 2, .block = 4, .dst_stride = 4, .src_stride = 8};
  const Buffer host = Holding(Pattern(kBytes, 2), "host:0");
  const Graph graph = client.graph();
  const auto whole = graph.copy("cuda:0", dst, src);
  const auto rows = graph.copy_strided("cuda:0", dst, src, strides, {whole});
  const Executable executable = graph.finalize();
  Replay(executable);
  EXPECT_EQ(cuda.count("cuGraphLaunch"), 1);

  executable.update_copy(whole, dst, host);
  Replay(executable);
  EXPECT_EQ(dst.view(8, kBytes - 8).read(), host.view(8, kBytes - 8).read());
  executable.update_copy_strided(rows, dst, src.view(100, 12), strides);
  Replay(executable);
  EXPECT_EQ(dst.view(4, 4).read(), src.view(108, 4).read());
}

TEST_F(CudaKernelTest, AGraphThatCudaCannotBuildOrThatIsLongStillRuns) {
  for (const uint32_t length : {3, 3000}) {
    cuda.FailAt("cuGraphInstantiateWithFlags", CUDA_ERROR_OUT_OF_MEMORY, length == 3 ? 1 : 0);
    const Graph graph = client.graph();
    Nodes last;
    for (uint32_t salt = 0; salt < length; ++salt) {
      last = {graph.kernel("cuda:0", mix, {.block = 1000}, {dst, in(src), kBytes, salt}, last)};
      gpu::Mix(expected, source, salt);
    }
    Replay(graph.finalize());
    EXPECT_EQ(dst.read(), expected) << length;
  }
  EXPECT_EQ(cuda.count("cuLaunchKernel"), 3);
  EXPECT_EQ(cuda.count("cuGraphLaunch"), 3);
}

TEST_F(CudaKernelTest, RebindingAStridedCopyRebuildsNothing) {
  const Graph graph = client.graph();
  const auto fill = graph.fill("cuda:0", dst, 1);
  const auto kernel = graph.kernel("cuda:0", module.kernel("nothing"), {}, {}, {fill});
  graph.copy_strided("cuda:0", dst, slot(0, 12),
                     {.count = 2, .block = 4, .dst_stride = 4, .src_stride = 8}, {kernel});
  const Executable executable = graph.finalize();
  for (const uint64_t offset : {0, 100, 200}) {
    Replay(executable, {src.view(offset, 12)});
    EXPECT_EQ(dst.view(4, 4).read(), src.view(offset + 8, 4).read());
  }
  EXPECT_EQ(builds(), 1);
}

// The fake reports a breach if its queue overruns.
TEST_F(CudaKernelTest, LaunchesBehindALongKernelLeaveTheWorkerFreeForOtherQueues) {
  const Buffer words = client.allocate("cuda:0", 8);
  const Kernel nothing = module.kernel("nothing");
  queue.launch(module.kernel("meet"), {}, words.view(0, 4), words.view(4, 4));
  for (int i = 0; i < 2000; ++i) queue.launch(nothing, {});
  ASSERT_TRUE(Eventually([&] { return cuda.count("cuLaunchKernel") > 1; }));
  const Queue other = client.queue("cuda:0");
  other.fill(client.allocate("cuda:0", 8), 1);
  other.launch(module.kernel("meet"), {}, words.view(4, 4), words.view(0, 4));
  queue.synchronize(kPatience);
  other.synchronize(kPatience);
  EXPECT_EQ(cuda.count(fake::kKernelsRun), 2002);
}

TEST_F(CudaKernelTest, AKernelThatRunsOffItsBufferCostsOneWorkerAndNoBuffer) {
  const std::vector<pid_t> own = daemon.workers();
  ASSERT_EQ(own.size(), 1);
  const Client neighbour = connect({.dir = daemon.dir(), .kernels = true});
  const Kernel theirs = neighbour.load_module_file("cuda:0", gpu::KernelsPath()).kernel("mix");
  const Queue their_queue = neighbour.queue("cuda:0");

  queue.launch(mix, {}, dst, in(src), 4 * kMiB, 1);
  EXPECT_ERROR(queue.synchronize(kPatience), "ABORTED", "");
  EXPECT_TRUE(Eventually([&] { return IsGone(own[0]); }));
  EXPECT_THAT(daemon.log(), HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS"));

  their_queue.launch(theirs, {}, neighbour.open(dst.export_token({.writable = true})),
                     in(neighbour.open(src.export_token())), kBytes, 2);
  their_queue.synchronize(kPatience);
  gpu::Mix(expected, source, 2);
  EXPECT_EQ(dst.read(), expected);
}

}  // namespace
}  // namespace acceld::testing
